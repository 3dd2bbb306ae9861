package confirm

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/internal/window/touched"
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
	// Kinds are the scopes of the other things that it has changed.
	Kinds []string
}

// PlanOf returns the plan of an existing window.
func PlanOf(w *applyconfirm.Window) Plan {
	return Plan{Resources: w.Resources, Packages: w.Packages(), Kinds: w.Touched.Kinds}
}

// Coverable lists the kinds of other thing that a token may write. Its wide window covers only those,
// so nothing that joins the window can take it out of the token's hands.
func Coverable(granted scopes.Set) []string {
	return slices.DeleteFunc(touched.Kinds(), func(kind string) bool {
		return kind != touched.Ledger && granted.Missing([]scopes.Path{scopes.Path(kind)}, scopes.ReadWrite) != nil
	})
}

// PlanFor maps scope paths to the packages that store them, for a token that is granted some scopes.
func PlanFor(paths []string, granted scopes.Set) (Plan, error) {
	plan := Plan{Resources: paths}
	if len(paths) == 0 || len(paths) > maxResources {
		return plan, problem.BadRequest.New(`resources must list 1 to %d things to guard, such as "firewall" or "*"`,
			maxResources)
	}
	for _, text := range paths {
		packages := packagesOf(text, granted)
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

func packagesOf(text string, granted scopes.Set) []string {
	if pkg, raw := strings.CutPrefix(text, "raw:"); raw && uci.ValidPackage(pkg) {
		return []string{pkg}
	}
	path, err := scopes.ParsePath(text)
	if err != nil {
		return nil
	}
	domain, _ := path.Split()
	var packages []string
	for _, r := range resources.All() {
		// A token that could guard everything still can, after a release has added packages.
		beyondToken := domain == "*" && r.Later && granted.Missing(authorityOver(r.Package), scopes.ReadWrite) != nil
		if path.Covers(r.Scope()) && !beyondToken {
			packages = append(packages, r.Package)
		}
	}
	return packages
}

// servicesOf is nil for a package outside the catalogue. A write notes its own services in the window, so a
// rollback of system sets LEDs and pins again only if one was written.
func servicesOf(pkg string) []string {
	var services []string
	for _, r := range Founders(resources.OfPackage(pkg)) {
		services = append(services, r.Reloads...)
	}
	return services
}

// Founders narrows a package's resources to those that it came into the catalogue with.
func Founders(all []*resources.Resource) []*resources.Resource {
	older := slices.DeleteFunc(slices.Clone(all), func(r *resources.Resource) bool { return r.Later })
	if len(older) == 0 {
		return all
	}
	return older
}

// authorityOver returns the scopes of a package's resources. Those that came later do not count beside older
// ones, or an upgrade would take the guard away from tokens that list their scopes one by one.
func authorityOver(pkg string) []scopes.Path {
	var paths []scopes.Path
	for _, r := range Founders(resources.OfPackage(pkg)) {
		paths = append(paths, r.Scope())
	}
	return paths
}

// Authorize refuses a token that may not write everything that a rollback would
// discard. The unit of a rollback is the package, so that is the unit of authority.
func (plan Plan) Authorize(granted scopes.Set) error {
	needed := []scopes.Path{Scope}
	for _, pkg := range plan.Packages {
		curated := authorityOver(pkg)
		needed = append(needed, curated...)
		if pkg == "dhcp" {
			needed = append(needed, "dhcp:leases", "dhcp:leases6")
		}
		if len(curated) == 0 || slices.Contains(plan.Resources, "raw:"+pkg) {
			needed = append(needed, scopes.Path("raw:"+pkg), scopes.Path(pkg))
		}
	}
	for _, kind := range plan.Kinds {
		needed = append(needed, scopes.Path(kind))
	}
	missing := granted.Missing(needed, scopes.ReadWrite)
	if missing == nil {
		return nil
	}
	p := problem.InsufficientScope.New(
		"a rollback restores whole packages, and all else that the window changed, so this token also needs %s",
		strings.Join(missing, ", "))
	p.MissingScopes = missing
	return p
}
