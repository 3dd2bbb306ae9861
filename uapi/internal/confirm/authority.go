package confirm

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/internal/problem"
)

// Scope is needed for every call on a window.
const Scope scopes.Path = "uapi:confirm"

const maxResources = 100

// A Plan is what a window covers.
type Plan struct {
	// Resources are scope paths, as they were asked for.
	Resources []string
	Packages  []string
}

// PlanOf returns the plan of an existing window.
func PlanOf(w *applyconfirm.Window) Plan { return Plan{Resources: w.Resources, Packages: w.Packages()} }

// PlanFor maps scope paths to the packages that store them.
func PlanFor(paths []string) (Plan, error) {
	plan := Plan{Resources: paths}
	if len(paths) == 0 || len(paths) > maxResources {
		return plan, problem.BadRequest.New(`resources must list 1 to %d things to guard, such as "firewall" or "*"`,
			maxResources)
	}
	for _, text := range paths {
		packages := packagesOf(text)
		if slices.Contains(packages, applyconfirm.TokenPackage) {
			return plan, problem.BadRequest.New(
				"package uapi cannot be guarded: a rollback would revive revoked tokens")
		}
		if packages == nil {
			return plan, problem.BadRequest.New(`%q cannot be guarded: `+
				`name a uci resource ("firewall:rules"), its domain ("firewall"), "raw:PACKAGE" or "*"`, text)
		}
		plan.Packages = append(plan.Packages, packages...)
	}
	plan.Packages = slices.Compact(slices.Sorted(slices.Values(plan.Packages)))
	return plan, nil
}

func packagesOf(text string) []string {
	if pkg, raw := strings.CutPrefix(text, "raw:"); raw && uci.ValidPackage(pkg) {
		return []string{pkg}
	}
	path, err := scopes.ParsePath(text)
	if err != nil {
		return nil
	}
	var packages []string
	for _, r := range resources.All() {
		if path.Covers(r.Scope()) {
			packages = append(packages, r.Package)
		}
	}
	return packages
}

// servicesOf is nil for a package outside the catalogue.
func servicesOf(pkg string) []string {
	var services []string
	for _, r := range resources.OfPackage(pkg) {
		services = append(services, r.Reloads...)
	}
	return services
}

// Authorize refuses a token that may not write everything that a rollback would
// discard. The unit of a rollback is the package, so that is the unit of authority.
func (plan Plan) Authorize(granted scopes.Set) error {
	needed := []scopes.Path{Scope}
	for _, pkg := range plan.Packages {
		curated := resources.OfPackage(pkg)
		for _, r := range curated {
			needed = append(needed, r.Scope())
		}
		if pkg == "dhcp" {
			needed = append(needed, "dhcp:leases", "dhcp:leases6")
		}
		if len(curated) == 0 || slices.Contains(plan.Resources, "raw:"+pkg) {
			needed = append(needed, scopes.Path("raw:"+pkg), scopes.Path(pkg))
		}
	}
	missing := granted.Missing(needed, scopes.ReadWrite)
	if missing == nil {
		return nil
	}
	p := problem.InsufficientScope.New("a rollback restores whole packages, so this token also needs %s",
		strings.Join(missing, ", "))
	p.MissingScopes = missing
	return p
}
