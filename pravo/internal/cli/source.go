package cli

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/format"
	"github.com/spf13/cobra"
	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/config"
	"github.com/uapi/uapi/pravo/engine"
)

func (p *program) evalCommand() *cobra.Command {
	var o config.PrintOptions
	const short = "Print the configuration, with the recorded attributes filled in"
	cmd := &cobra.Command{Use: "eval", Short: short, Args: cobra.NoArgs}
	cmd.Flags().StringVarP(&o.Expression, "expression", "e", "", "print only this `expression`")
	cmd.Flags().BoolVarP(&o.Concrete, "concrete", "c", false, "fail unless it is concrete")
	cmd.Flags().BoolVarP(&o.Optional, "show-optional", "O", false, "show optional fields")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		root, err := p.load()
		if err != nil {
			return err
		}
		s, err := root.State.Open(cmd.Context(), p.Dir)
		if err != nil {
			return err
		}
		records, err := s.Records(cmd.Context())
		if err != nil {
			return err
		}
		values := map[*engine.Task]cty.Value{}
		for _, t := range root.Spec.Tasks {
			if r := records[t.Addr]; r != nil && !r.Gone {
				if v, ok := engine.Decode(t, r); ok {
					values[t] = v
				}
			}
		}
		o.JSON = p.json
		text, err := root.Print(values, o)
		if err == nil {
			_, err = fmt.Fprintf(p.Stdout, "%s\n", bytes.TrimSpace(text))
		}
		return asLoadError(err)
	}
	return cmd
}

func (p *program) fmtCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{Use: "fmt", Short: "Format the CUE files at and under the root", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&check, "check", false, "only list those that would change, and then exit with 2")
	cmd.RunE = func(*cobra.Command, []string) error {
		changed, err := p.formatTree(!check)
		if err != nil {
			return err
		}
		if err := emit(p, changed, func() { p.printLines(changed) }); err != nil {
			return err
		}
		if check && len(changed) > 0 {
			return errChanges
		}
		return nil
	}
	return cmd
}

// formatTree returns the files that were not formatted.
func (p *program) formatTree(write bool) ([]string, error) {
	changed := []string{}
	err := fs.WalkDir(os.DirFS(p.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() && (entry.Name() == "cue.mod" || strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		if !entry.Type().IsRegular() || filepath.Ext(name) != ".cue" {
			return nil
		}
		differs, err := p.formatFile(name, write)
		if differs {
			changed = append(changed, name)
		}
		return err
	})
	return changed, err
}

func (p *program) formatFile(name string, write bool) (differs bool, _ error) {
	old, err := os.ReadFile(p.file(name))
	if err != nil {
		return false, err
	}
	formatted, err := format.Source(old)
	if err != nil {
		return false, &loadError{fmt.Errorf("%s: %s", name, strings.TrimSpace(cueerrors.Details(err, nil)))}
	}
	differs = !bytes.Equal(old, formatted)
	if !differs || !write {
		return differs, nil
	}
	return true, os.WriteFile(p.file(name), formatted, 0o644)
}

func (p *program) printLines(lines []string) {
	for _, line := range lines {
		p.out.Printf("%s\n", line)
	}
}
