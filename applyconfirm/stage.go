package applyconfirm

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// MaxReason is the longest reason, in bytes.
const MaxReason = 1024

// TokenPackage cannot be guarded: a rollback would revive revoked tokens.
const TokenPackage = "uapi"

func (p *program) stageCommand(args []string) error {
	a, err := parseArgs(args, noToken, "--package P", "--file PATH", "--timeout N", "--service S", "--reason TEXT",
		// What uapi adds:
		"--owner NAME", "--wrapper", "--resource R", "--reload MODE", "--reloads P=S,S", "--cover KIND")
	if err != nil {
		return err
	}
	w, err := p.requested(a)
	if err != nil {
		return err
	}
	files, err := p.requestedPaths(a.flags["--file"])
	if err != nil {
		return err
	}
	if err := p.arm(w, files...); err != nil {
		return err
	}
	for _, gap := range p.Gaps(w) {
		p.warn("warning: %s", gap)
	}
	_, err = fmt.Fprintln(p.stdout, w.Token)
	return err
}

// windowFor reads the flags that stage and undo share.
func windowFor(a arguments, reason string) (*Window, error) {
	timeout, err := a.timeout()
	if err != nil {
		return nil, err
	}
	w := &Window{
		Timeout: timeout, Reason: openwrt.OneLine(a.last("--reason")), Wrapper: a.has("--wrapper"),
		Mode:  cmp.Or(Mode(a.last("--reload")), ReloadEach),
		Owner: openwrt.OneLine(a.last("--owner")), Resources: a.flags["--resource"],
	}
	w.Reason = cmp.Or(w.Reason, reason)
	switch {
	case len(w.Reason) > MaxReason:
		return nil, exitf(ExitUsage, "--reason is longer than %d bytes", MaxReason)
	case w.Mode != ReloadEach && w.Mode != ReloadDeferred:
		return nil, exitf(ExitUsage, "--reload must be each or deferred")
	}
	return w, nil
}

func (p *program) requested(a arguments) (*Window, error) {
	w, err := windowFor(a, "")
	if err != nil {
		return nil, err
	}
	if w.Owner == "" {
		w.Reason = cmp.Or(w.Reason, "stage")
	}
	w.Covers = a.flags["--cover"]
	switch {
	case !a.has("--package") && !a.has("--file") && !a.has("--cover"):
		return nil, exitf(ExitUsage, "stage needs at least one --package or --file")
	case len(touched.Without(w.Covers, touched.Kinds()...)) > 0:
		return nil, exitf(ExitUsage, "--cover must be one of %s", strings.Join(touched.Kinds(), ", "))
	}
	if w.Always, err = parseServices(a.flags["--service"]); err != nil {
		return nil, err
	}
	for _, pkg := range a.flags["--package"] {
		if w.Guards(pkg) {
			continue
		}
		file, err := p.requestedFile(a, pkg)
		if err != nil {
			return nil, err
		}
		w.Files = append(w.Files, file)
	}
	return w, nil
}

func (p *program) requestedFile(a arguments, pkg string) (file File, err error) {
	if !uci.ValidPackage(pkg) || len(pkg) > 128 {
		return file, exitf(ExitUsage, "%q is not the name of a uci package, such as network", pkg)
	}
	if pkg == TokenPackage {
		return file, exitf(ExitUsage, "package %s cannot be guarded: a rollback would revive revoked tokens", pkg)
	}
	file.Package = pkg
	if !a.has("--service") {
		file.Services = defaultServices(p.root, pkg)
	}
	for _, mapping := range a.flags["--reloads"] {
		if names, ok := strings.CutPrefix(mapping, pkg+"="); ok {
			file.Services, err = parseServices(strings.Split(names, ","))
		}
	}
	return file, err
}

// requestedPaths guards a link together with the file that it leads to, since an editor may replace either.
func (p *program) requestedPaths(names []string) ([]touched.Write, error) {
	var writes []touched.Write
	for _, name := range names {
		if !path.IsAbs(name) {
			return nil, exitf(ExitUsage, "--file %q must begin with a slash", name)
		}
		dir, dirErr := p.root.Resolve(path.Dir(name))
		target, err := p.root.Resolve(name)
		if info, statErr := p.root.Stat(target); dirErr != nil || err != nil || statErr == nil && !info.Mode().IsRegular() {
			return nil, exitf(ExitUsage, "--file %q is not a regular file", name)
		}
		for _, own := range []string{openwrt.ConfigDir, "/etc/uapi", homeDir, checkpoint.Dir} {
			if strings.HasPrefix(target, own+"/") {
				return nil, exitf(ExitUsage, "--file cannot guard what is in %s; for a uci package, use --package", own)
			}
		}
		// No rename works there, so the rollback would fail for ever, and keep every later window out.
		if strings.HasPrefix(target, "/proc/") || strings.HasPrefix(target, "/sys/") {
			return nil, exitf(ExitUsage, "--file %q is the kernel's; guard the file that sets it", name)
		}
		writes = append(writes, touched.Write{
			Kind:    touched.Files,
			Paths:   []string{path.Join(dir, path.Base(name)), target},
			Readers: touched.ReadersOf(p.root, target),
		})
	}
	return writes, nil
}

func parseServices(names []string) ([]openwrt.Service, error) {
	var all openwrt.Reloads
	for _, name := range names {
		s := openwrt.Service(name)
		if !s.Valid() {
			return nil, exitf(ExitUsage, "%q is not the name of an init script", name)
		}
		all = all.With(openwrt.Reloads{Services: []openwrt.Service{s}})
	}
	return all.Services, nil
}

// Gaps says where a window guards less than its operator may think.
func (s *Store) Gaps(w *Window) (gaps []string) {
	for _, file := range w.Files {
		// Of the packages behind "*", most routers lack many. One named by hand may be a typo.
		if file.SHA256 == "" && (w.Owner == "" || slices.Contains(w.Resources, "raw:"+file.Package)) {
			gaps = append(gaps, openwrt.ConfigPath(file.Package)+" does not exist; a rollback removes it")
		}
		if s.root.Overridden(file.Package) {
			gaps = append(gaps, "/var/run/uci/"+file.Package+
				" overrides the package, takes every uci commit, and is not guarded")
		}
	}
	for _, file := range w.Touched.Files {
		if file.Was.Absent() && w.Owner == "" {
			gaps = append(gaps, file.Path+" does not exist; a rollback removes it")
		}
	}
	for _, name := range w.Touched.Removed {
		gaps = append(gaps, "package "+name+" was removed, which is not guarded: a rollback does not install it again")
	}
	if w.Baseline == nil {
		gaps = append(gaps,
			"an older apply-confirm armed this window, so neither interfaces nor SSH are watched; upgrade it")
	} else if w.Baseline.NetifdSilent {
		gaps = append(gaps, "netifd did not answer at the arm, so no interface is watched")
	}
	return gaps
}
