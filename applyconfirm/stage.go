package applyconfirm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// MaxReason is the longest reason, in bytes.
const MaxReason = 1024

// TokenPackage cannot be guarded: a rollback would revive revoked tokens.
const TokenPackage = "uapi"

func (p *program) stageCommand(args []string) error {
	a, err := parseArgs(args, noToken, "--package P", "--timeout N", "--service S", "--reason TEXT",
		// What uapi adds:
		"--owner NAME", "--wrapper", "--resource R", "--reload MODE", "--reloads P=S,S")
	if err != nil {
		return err
	}
	w, err := p.requested(a)
	if err != nil {
		return err
	}
	if err := p.arm(w); err != nil {
		return err
	}
	for _, gap := range p.Gaps(w) {
		p.warn("warning: %s", gap)
	}
	_, err = fmt.Fprintln(p.stdout, w.Token)
	return err
}

func (p *program) requested(a arguments) (*Window, error) {
	timeout, err := a.timeout()
	if err != nil {
		return nil, err
	}
	w := &Window{
		Timeout: timeout, Reason: openwrt.OneLine(a.last("--reason")), Wrapper: a.has("--wrapper"),
		Mode:  cmp.Or(Mode(a.last("--reload")), ReloadEach),
		Owner: openwrt.OneLine(a.last("--owner")), Resources: a.flags["--resource"],
	}
	if w.Owner == "" {
		w.Reason = cmp.Or(w.Reason, "stage")
	}
	switch {
	case !a.has("--package"):
		return nil, exitf(ExitUsage, "stage needs at least one --package")
	case len(w.Reason) > MaxReason:
		return nil, exitf(ExitUsage, "--reason is longer than %d bytes", MaxReason)
	case w.Mode != ReloadEach && w.Mode != ReloadDeferred:
		return nil, exitf(ExitUsage, "--reload must be each or deferred")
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
	if w.Baseline == nil {
		gaps = append(gaps,
			"an older apply-confirm armed this window, so neither interfaces nor SSH are watched; upgrade it")
	} else if w.Baseline.NetifdSilent {
		gaps = append(gaps, "netifd did not answer at the arm, so no interface is watched")
	}
	return gaps
}
