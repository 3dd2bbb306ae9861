// Package policy judges a plan's document against rules in CUE. It knows the document only as JSON.
package policy

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/parser"
	cuejson "cuelang.org/go/encoding/json"
)

// An Error is a policy that is violated, or cannot be used.
type Error struct{ text string }

func (e *Error) Error() string { return e.text }

// Refusal is the error for policies that cannot be used as asked.
func Refusal(text string) error { return &Error{text} }

func refusef(format string, args ...any) error { return &Error{fmt.Sprintf(format, args...)} }

// A Policy holds if, unified with a document, it is concrete and without errors.
type Policy struct {
	// Name is its file, and Digest covers the file's bytes.
	Name, Digest string
	syntax       *ast.File
}

func (p *Policy) String() string { return fmt.Sprintf("%s (%s)", p.Name, p.Digest) }

// Load reads a policy for a root. A relative name starts there.
func Load(root, name string) (*Policy, error) {
	file := name
	if !filepath.IsAbs(file) {
		file = filepath.Join(root, name)
	}
	if filepath.Dir(file) == filepath.Clean(root) {
		return nil, refusef("the policy %s is in the root's own directory, and so part of what it judges; "+
			"move it to one such as policy/", name)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, &Error{"the policy cannot be read: " + err.Error()}
	}
	return Compile(name, data)
}

// Compile makes a policy of a file's bytes.
func Compile(name string, data []byte) (*Policy, error) {
	p := &Policy{Name: name, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(data))[:len("sha256:")+12]}
	var err error
	if p.syntax, err = parser.ParseFile(name, data); err != nil {
		return nil, p.fail("the policy %v cannot be used:", err)
	}
	for spec := range p.syntax.ImportSpecs() {
		path, _ := literal.Unquote(spec.Path.Value) // it has parsed
		if first, _, _ := strings.Cut(path, "/"); strings.Contains(first, ".") {
			return nil, refusef("the policy %v imports %s, but may import only the standard library", p, path)
		}
	}
	if err := cuecontext.New().BuildFile(p.syntax).Validate(); err != nil {
		return nil, p.fail("the policy %v cannot be used:", err)
	}
	return p, nil
}

func (p *Policy) fail(format string, err error) error {
	return &Error{fmt.Sprintf(format, p) + "\n" + strings.TrimSpace(cueerrors.Details(err, nil))}
}

// Judge returns an *Error unless the policy holds. It is not safe for concurrent use.
func (p *Policy) Judge(document []byte) error {
	data, err := cuejson.Extract("plan", document)
	if err != nil {
		return err
	}
	ctx := cuecontext.New()
	if err := ctx.BuildFile(p.syntax).Unify(ctx.BuildExpr(data)).Validate(cue.Concrete(true)); err != nil {
		return p.fail("the plan violates the policy %v:", err)
	}
	return nil
}
