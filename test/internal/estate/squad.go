package estate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// A Squad is a fleet repository with sandbox routers. Its bindings are outside it.
type Squad struct {
	*Estate
	Routers  map[string]*rig.Router
	Bindings string
}

// Documents gives each its "datum".
func Documents(docs ...string) string {
	return "datum: v1alpha1\n" + strings.Join(docs, "\n---\ndatum: v1alpha1\n") + "\n"
}

// NewSquad declares the hosts, each with the label role=web, and starts their routers.
func NewSquad(t testing.TB, hosts ...string) *Squad {
	s := &Squad{Routers: map[string]*rig.Router{}, Bindings: filepath.Join(t.TempDir(), "bindings.yaml")}
	s.Estate = New(t, "PRAVO_BINDINGS="+s.Bindings)
	for _, host := range hosts {
		s.Routers[host] = rig.NewRouter(t).Start()
		s.Put("hosts/"+host+".yaml", Documents("type: Host\nname: "+host+"\nlabels: {role: web}"))
	}
	s.Bind()
	return s
}

// Bind gives every binding the same further members.
func (s *Squad) Bind(more ...string) {
	var text strings.Builder
	for host, r := range s.Routers {
		text.WriteString(r.Binding(host, r.Bearer, more...))
	}
	check.Must(s.T, os.WriteFile(s.Bindings, []byte(text.String()), 0o600))
}

// Layer writes one that selects every host.
func (s *Squad) Layer(name string, precedence int, docs ...string) {
	s.Put(name+"/layer.yaml", Documents(append([]string{fmt.Sprintf("type: Layer\nname: %s\nprecedence: %d", name, precedence)}, docs...)...))
}

// Fleet runs a fleet command that must end with code.
func (s *Squad) Fleet(code int, args ...string) string {
	s.T.Helper()
	return s.Pravo(code, append([]string{"fleet"}, args...)...)
}

// A HostReport is one host in the JSON of a plan or an apply.
type HostReport struct {
	Host, Outcome, Error string
	Actions              []struct{ Resource, Action, Reason string }
}

// Reports runs a plan or an apply.
func (s *Squad) Reports(code int, args ...string) []HostReport {
	s.T.Helper()
	cmd := s.Command(append([]string{"fleet", "--json"}, args...)...)
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != code {
		s.T.Fatalf("%v: got %v, want exit code %d\n%s", args, err, code, out)
	}
	return rig.Decode[struct{ Hosts []HostReport }](rig.Answer{T: s.T, Body: string(out)}).Hosts
}

// WantIdle checks that an apply does nothing to any router.
func (s *Squad) WantIdle() {
	s.T.Helper()
	files, reloads := map[string]map[string]string{}, map[string][]string{}
	for host, r := range s.Routers {
		files[host], reloads[host] = r.Files(), r.Reloads()
	}
	check.Contains(s.T, s.Fleet(0, "apply", "--auto-approve", "--detailed-exitcode"), "0 to create, 0 to update, 0 to remove, 0 to skip")
	for host, r := range s.Routers {
		r.WantFiles(files[host])
		r.WantReloads(reloads[host]...)
	}
}

// FleetRule returns the document of a rule that opens a port to the WAN.
func FleetRule(name, port string) string {
	return "type: FirewallRule\nname: " + name + "\ndesired: {target: ACCEPT, match: {src_zone: wan, proto: [tcp], dest_port: [" + port + "]}}"
}
