package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/ucigen"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

const operatorKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g ann@desk"

var importedSecret = regexp.MustCompile(`(?m)^  (imported\.\S+)$`)

// bindSpare leads the host gw to a spare, and gives one value to the secrets that an import has listed.
func bindSpare(s *estate.Squad, spare *rig.Router, imported, value string) {
	var secrets []string
	for _, name := range importedSecret.FindAllStringSubmatch(imported, -1) {
		secrets = append(secrets, name[1]+": "+value)
	}
	s.Routers["gw"] = spare
	s.Bind("secrets: {" + strings.Join(secrets, ", ") + "}")
}

// holdOnly gives a router some packages in place of all that it has.
func holdOnly(r *rig.Router, packages map[string]string) {
	for pkg := range r.Files() {
		if pkg != "apply-confirm" {
			r.Remove("/etc/config/" + pkg)
		}
	}
	for pkg, text := range packages {
		r.Write("/etc/config/"+pkg, text)
	}
}

// meaningOf spells a router's sections in their order, without their names or secrets.
func meaningOf(r *rig.Router) string {
	var text strings.Builder
	for _, pkg := range slices.Sorted(maps.Keys(r.Files())) {
		for _, s := range r.Parsed(pkg).Sections() {
			said, options := map[string][]string{}, s.Options
			if resource := resources.Raw(pkg).Resource(s.Type); resource != nil {
				said, options = resource.Stored(s), resource.Extra(s)
			}
			for _, o := range options {
				said[o.Name] = append([]string{fmt.Sprint(o.List)}, o.Values...)
			}
			maps.DeleteFunc(said, func(name string, _ []string) bool { return resources.IsSecret(pkg, s.Type, name) })
			fmt.Fprintf(&text, "%s %s %q\n", pkg, s.Type, said)
		}
	}
	return text.String()
}

// exportOf spells all that a router's packages hold, whatever the order of a section's options.
func exportOf(r *rig.Router) string {
	var text strings.Builder
	for _, pkg := range slices.Sorted(maps.Keys(r.Files())) {
		for _, s := range r.Parsed(pkg).Sections() {
			if fmt.Fprint(&text, "\n", pkg, " ", s.Type); !s.Anonymous {
				fmt.Fprint(&text, " ", s.Name)
			}
			for _, o := range slices.SortedFunc(slices.Values(s.Options), func(a, b uci.Option) int { return cmp.Compare(a.Name, b.Name) }) {
				fmt.Fprintf(&text, " %s %t %q", o.Name, o.List, o.Values)
			}
		}
	}
	return text.String()
}

func TestExclusiveImportMakesAnotherRouterTheSameAndUndoBringsItBack(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := estate.NewSquad(t, "gw")
			a, b := s.Routers["gw"], rig.NewRouter(t).Start()
			holdOnly(a, ucigen.Router(2*seed, "secret-of-a"))
			holdOnly(b, ucigen.Router(2*seed+1, "secret-of-b"))
			before := exportOf(b)

			bindSpare(s, b, s.Fleet(0, "import", "gw", "--exclusive"), "secret-of-a")
			s.Fleet(0, "apply", "--auto-approve")
			check.Equal(t, "the other router", meaningOf(b), meaningOf(a))
			window := b.LatestWindow()
			s.Fleet(0, "plan", "--detailed-exitcode")

			check.Exits(t, 0, b.Uapictl("undo", window))
			check.Equal(t, "the other router after the undo", exportOf(b), before)
		})
	}
}

func TestASpareGetsKeysAndJobsAndNeedsItsPassword(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	original, spare := s.Routers["gw"], rig.NewRouter(t).Start()
	holdOnly(original, map[string]string{"network": "config interface dsl\n option proto pppoe\n option username me\n option password pppoe-marker\n"})
	holdOnly(spare, nil)
	original.Write("/etc/dropbear/authorized_keys", "no-pty "+operatorKey+"\n")
	original.Write("/etc/crontabs/root", "0 4 * * * /sbin/reboot\n")
	spare.Write("/etc/crontabs/root", "0 5 * * * /bin/other\n")

	imported := s.Fleet(0, "import", "gw", "--exclusive")
	check.Contains(t, imported, "imported.network.dsl.password")
	check.Lacks(t, imported+check.EverythingIn(t, s.Dir), "pppoe-marker")

	bindSpare(s, spare, "", "")
	check.Contains(t, s.Fleet(1, "apply", "--auto-approve"), "its binding has no secret imported.network.dsl.password")
	bindSpare(s, spare, imported, "pppoe-marker")
	s.Fleet(0, "apply", "--auto-approve")
	check.Equal(t, "packages", exportOf(spare), exportOf(original))
	for _, name := range []string{"/etc/dropbear/authorized_keys", "/etc/crontabs/root"} {
		check.Equal(t, name, spare.Read(name), original.Read(name))
	}
}

func TestALayersChangeReachesHostsThatWereImportedTogether(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "north", "south")
	for host, r := range s.Routers {
		r.AppendTo("firewall", "config rule web\n option src wan\n option proto tcp\n option dest_port 80\n option target ACCEPT\n")
		r.AppendTo("dhcp", "config domain printer\n option ip 192.0.2.9\n option name "+host+"\n")
	}
	s.Layer("base", 10, estate.FleetRule("web", "80"))
	s.Fleet(0, "import", "--select", "role=web", "--factor")
	check.Contains(t, s.Read("shared/imported/layer.yaml"), "Allow-Ping")
	check.Lacks(t, s.Read("shared/imported/layer.yaml"), "name: web\n")
	own := s.Read("hosts/north/imported/layer.yaml")
	check.Equal(t, "the documents of north", strings.Count(own, "datum: "), 2)
	s.WantIdle()

	// The stock rules are anonymous, and still the router gives its verdict on the first change.
	s.Layer("base", 10, estate.FleetRule("web", "8080"))
	check.Contains(t, s.Fleet(0, "apply", "--auto-approve"), "1 to update", "the caller comes through loopback")
	for _, r := range s.Routers {
		check.Contains(t, r.File("firewall"), "8080")
	}

	check.Contains(t, s.Fleet(1, "import", "north", "south", "--factor"), "--force")
	s.Fleet(0, "import", "north", "south", "--factor", "--force")
	check.Equal(t, "the second import", s.Read("hosts/north/imported/layer.yaml"), own)
}

func TestAnImportThatFailsLosesNothing(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	r := s.Routers["gw"]
	holdOnly(r, map[string]string{"system": "config system\n option hostname first\n"})
	check.Contains(t, s.Fleet(1, "import", "gw", "unbound"), "Wrote hosts/gw/imported/layer.yaml", "unbound is not imported")
	first := s.Read("hosts/gw/imported/layer.yaml")
	r.AppendTo("system", " option timezone UTC\n")

	// The second host's directory cannot be made.
	s.Routers["new"] = rig.NewRouter(t).Start()
	s.Bind()
	s.Put("hosts/new", "in the way")
	check.Contains(t, s.Fleet(1, "import", "gw", "new", "--force"), "nothing was written")

	narrow := r.Token("narrow", "system:ro").Bearer
	check.Must(t, os.WriteFile(s.Bindings, []byte(r.Binding("gw", narrow)), 0o600))
	r.Write("/etc/config/firewall", "config defaults\n")
	check.Contains(t, s.Fleet(1, "import", "gw", "--force", "--exclusive"), "the token lacks")
	check.Equal(t, "the layer", s.Read("hosts/gw/imported/layer.yaml"), first)
	check.Contains(t, s.Fleet(0, "import", "gw", "--force"), "the token lacks")
}

func TestAdoptKeepsOneHandEditAtATime(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	r := s.Routers["gw"]
	s.Fleet(0, "import", "gw", "--exclusive")
	r.Write("/etc/config/firewall", strings.Replace(r.File("firewall"), "Allow-Ping", "Ping", 1))
	r.Write("/etc/dropbear/authorized_keys", operatorKey+"\n")
	r.Write("/etc/crontabs/root", "0 4 * * * /sbin/reboot\n")

	actions := s.Reports(0, "plan")[0].Actions
	actions = slices.DeleteFunc(actions, func(a struct{ Resource, Action, Reason string }) bool { return a.Action == "none" })
	check.Equal(t, "actions", len(actions), 3)
	for _, a := range actions {
		s.Fleet(0, "adopt", "gw", a.Resource)
	}
	layer := s.Read("hosts/gw/adopted/layer.yaml")
	check.Contains(t, layer, "name: allow_ping\ndesired:\n  name: Ping\nadopts:", "name: ann_desk", "name: reboot")
	s.WantIdle()
	check.Contains(t, s.Fleet(1, "adopt", "gw", "FirewallRule[allow_ping]"), "no hand edit")
}
