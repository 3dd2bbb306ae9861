// Package config turns a directory of CUE into an engine.Spec, in three stages:
//
//	evaluate   load.go, files.go
//	discover   discover.go, unevaluated.go, task.go, providers.go
//	graph      references.go, scan.go, edges.go, copies.go
//
// It also writes the CUE definitions of providers. It starts no provider and reads no state.
package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/load"
	"cuelang.org/go/cue/parser"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

// LockFile is in a root, but no part of its package.
const LockFile = "pravo.lock.cue"

// Options say what to load.
type Options struct {
	// Dir is absolute.
	Dir string
	// Tags are key=value. SysTags injects CUE's system variables.
	Tags    []string
	SysTags bool
	// Resolve finds the provider that a struct declares.
	Resolve func(Declaration) (*plugin.Provider, error)
}

// A Root is a loaded directory.
type Root struct {
	Options
	Spec  *engine.Spec
	State state.Settings

	// mu guards all use of CUE, which is not safe for concurrent use.
	mu      sync.Mutex
	context *cue.Context
	value   cue.Value
	top     *place
	// places are by address, and tasks in the order of declaration.
	places map[string]*place
	tasks  []*task
	byTask map[*engine.Task]*task
	// doubtful is the values that cannot be evaluated yet.
	doubtful []*place
	// leaks are the ephemeral values that would be stored.
	leaks []error
}

// Load fails with an *Error if the fault is in the CUE.
func Load(o Options) (*Root, error) {
	r, err := Evaluate(o)
	if err != nil {
		return nil, err
	}
	for _, stage := range []func() error{r.discover, r.bindProviders, r.connect, r.checkCopies} {
		if err := stage(); err != nil {
			return nil, err
		}
	}
	r.Spec.Hides = r.hides
	r.Spec.Evaluate = func() engine.Evaluation { return r.newEvaluation() }
	return r, nil
}

// Evaluate is the first stage alone, which is enough to find the state.
func Evaluate(o Options) (*Root, error) {
	r := &Root{Options: o, Spec: new(engine.Spec), places: map[string]*place{}, byTask: map[*engine.Task]*task{}}
	if err := cmp.Or(r.checkPackage(), checkTags(o.Tags)); err != nil {
		return nil, err
	}
	settings := &load.Config{Dir: o.Dir, Tags: o.Tags}
	if o.SysTags {
		settings.TagVars = load.DefaultTagVars()
	}
	instance := load.Instances([]string{"."}, settings)[0]
	if instance.Err != nil {
		if text := instance.Err.Error(); strings.Contains(text, "pravo.dev/") || strings.Contains(text, "cue.mod") {
			const advice = `Run "pravo init" to generate the packages that are imported.`
			return nil, &Error{r.explain(instance.Err).Error() + "\n" + advice}
		}
		return nil, r.explain(instance.Err)
	}
	r.context = cuecontext.New()
	if err := r.checkFiles(instance); err != nil {
		return nil, err
	}
	// Not concrete: what a provider computes is not known yet.
	r.value = r.context.BuildInstance(instance)
	if err := r.value.Validate(); err != nil {
		return nil, r.explain(err)
	}
	var err error
	if r.Spec.Fingerprint, err = fingerprint(instance); err != nil {
		return nil, err
	}
	return r, r.readSettings()
}

// checkPackage refuses a file that CUE would silently leave out, as its resources would be deleted.
func (r *Root) checkPackage() error {
	entries, err := os.ReadDir(r.Dir)
	if err != nil {
		return err
	}
	var first, name string
	for _, e := range entries {
		if !isSource(e) {
			continue
		}
		if err := r.checkEncoding(filepath.Join(r.Dir, e.Name())); err != nil {
			return err
		}
		file, err := parser.ParseFile(filepath.Join(r.Dir, e.Name()), nil, parser.PackageClauseOnly)
		switch {
		case err != nil:
			return r.explain(err)
		case file.PackageName() == "" || file.PackageName() == "_":
			return &Error{e.Name() + ":1: it has no package clause; begin it with: package " + cmp.Or(name, "main")}
		case name != "" && file.PackageName() != name:
			return &Error{fmt.Sprintf("%s:1: it is of package %s, but %s is of package %s",
				e.Name(), file.PackageName(), first, name)}
		}
		first, name = cmp.Or(first, e.Name()), file.PackageName()
	}
	if name == "" {
		return &Error{"there are no .cue files in " + r.Dir}
	}
	return r.checkLeftOut(r.Dir, name)
}

// fingerprint leaves out where the files are, so that a plan can be applied from another checkout.
func fingerprint(root *build.Instance) (string, error) {
	var sums []string
	for _, instance := range packagesOf(root) {
		for _, file := range instance.BuildFiles {
			data, err := os.ReadFile(file.Filename)
			if err != nil {
				return "", err
			}
			sums = append(sums, fmt.Sprintf("%x", sha256.Sum256(data)))
		}
	}
	slices.Sort(sums)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(sums, "")))), nil
}

func (r *Root) readSettings() error {
	v := r.value.LookupPath(cue.MakePath(cue.Str("$settings")))
	var settings struct {
		Refresh engine.Age     `json:"refresh"`
		State   state.Settings `json:"state"`
	}
	if err := r.decodeStrictly(v, &settings); err != nil {
		return err
	}
	r.Spec.Refresh, r.State = settings.Refresh, settings.State
	if err := r.State.Check(); err != nil {
		return r.errorAt(v, "$settings.state: %v", err)
	}
	return nil
}

// CheckEphemeral refuses ephemeral values that would be stored.
func (r *Root) CheckEphemeral() error { return errors.Join(r.leaks...) }
