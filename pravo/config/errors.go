package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"cuelang.org/go/cue"
	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/token"
)

// An Error is a fault in the CUE. It names the file and line.
type Error struct{ text string }

func (e *Error) Error() string { return e.text }

// NeedsTag reports whether a -t flag may be all that is missing.
func (e *Error) NeedsTag() bool { return strings.Contains(e.text, "(is a -t tag missing?)") }

// maxErrorLines keeps one mistake in a loop over thousands from filling the screen.
const maxErrorLines = 60

func (r *Root) explain(err error) error {
	lines := strings.Split(strings.TrimSpace(cueerrors.Details(err, &cueerrors.Config{Cwd: r.Dir})), "\n")
	if len(lines) > maxErrorLines {
		lines = append(lines[:maxErrorLines], "(and more)")
	}
	return &Error{strings.Join(lines, "\n")}
}

func (r *Root) errorAt(v cue.Value, format string, args ...any) error {
	return &Error{r.position(v) + ": " + fmt.Sprintf(format, args...)}
}

func generated(pos token.Pos) bool { return strings.Contains(pos.Filename(), "/cue.mod/gen/") }

// position prefers the user's own files to the generated ones.
func (r *Root) position(v cue.Value) string {
	pos := v.Pos()
	if op, conjuncts := operandsOf(v); op == cue.AndOp && (generated(pos) || !pos.IsValid()) {
		for _, c := range conjuncts {
			if c.Pos().IsValid() && !generated(c.Pos()) {
				pos = c.Pos()
			}
		}
	}
	if selectors := v.Path().Selectors(); (generated(pos) || !pos.IsValid()) && len(selectors) > 1 {
		return r.position(r.value.LookupPath(cue.MakePath(selectors[:len(selectors)-1]...)))
	}
	name, err := filepath.Rel(r.Dir, pos.Filename())
	if err != nil {
		return filepath.Base(r.Dir)
	}
	return fmt.Sprintf("%s:%d:%d", name, pos.Line(), pos.Column())
}

// decodeStrictly reads one of pravo's own fields, which may be absent, into a pointer.
func (r *Root) decodeStrictly(v cue.Value, into any) error {
	if !v.Exists() {
		return nil
	}
	if err := v.Validate(cue.Concrete(true)); err != nil {
		return r.errorAt(v, "%s must be known before the plan (is a -t tag missing?): %v", v.Path(), r.explain(err))
	}
	data, err := v.MarshalJSON()
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(into)
	}
	if err != nil {
		return r.errorAt(v, "%s: %s", v.Path(), strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
