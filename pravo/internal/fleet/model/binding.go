package model

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Binding says where a host really is. It is never part of the model.
type Binding struct {
	Endpoint, Token, Fingerprint, CACert string
	Insecure                             bool
	Secrets                              map[string]string
	Guard                                Guard

	// Missing names the variables that it needs, and that are not set.
	Missing []string
}

// A Guard is the settings of the confirm window around an apply. Times are seconds.
type Guard struct {
	Disabled      bool
	Timeout, Wait int
	AckEndpoint   string
	Checks        [][]string
	Reload        string
	Force         bool
	AllowDown     []string
}

// Check fails if a variable that it names was not set.
func (b *Binding) Check() error {
	if b.Missing != nil {
		return fmt.Errorf("its binding needs %s, which is not set", strings.Join(b.Missing, ", "))
	}
	return nil
}

// ReadBindings reads a file of them, by host.
func ReadBindings(name string, data []byte, getenv func(string) string) (map[string]*Binding, error) {
	f, all := &yamlFile{file: name}, map[string]*Binding{}
	for _, doc := range f.documents(data) {
		for host, n := range f.entries(doc, "the bindings") {
			if all[host.Value] != nil {
				f.fail(host, "%s is bound twice", host.Value)
			} else if !strings.HasPrefix(host.Value, "x-") {
				all[host.Value] = f.binding(host, n, getenv)
			}
		}
	}
	return all, f.faults.Err()
}

func (f *yamlFile) binding(host, n *yaml.Node, getenv func(string) string) *Binding {
	m := f.members(n, "a binding", "endpoint", "token", "token_env", "fingerprint", "ca_cert", "insecure", "secrets", "guard", "allow_down")
	text := func(name string) string { return f.text(m[name], name) }
	b := &Binding{
		Endpoint: text("endpoint"), Token: text("token"), Fingerprint: text("fingerprint"), CACert: text("ca_cert"),
		Insecure: f.flag(m["insecure"], "insecure"), Secrets: map[string]string{},
	}
	variable := func(name string) string {
		if getenv(name) == "" {
			b.Missing = append(b.Missing, name)
		}
		return getenv(name)
	}
	if b.Endpoint == "" || (b.Token == "") == (text("token_env") == "") {
		f.fail(host, "%s needs an endpoint, and either token or token_env", host.Value)
	} else if b.Token == "" {
		b.Token = variable(text("token_env"))
	}
	for name, value := range f.entries(m["secrets"], "secrets") {
		if value.Kind == yaml.MappingNode {
			b.Secrets[name.Value] = variable(f.text(f.members(value, "a secret", "env")["env"], "env"))
		} else {
			b.Secrets[name.Value] = f.text(value, "a secret")
		}
	}
	guard := f.members(m["guard"], "guard", "timeout", "wait", "ack_endpoint", "checks", "reload", "force", "allow_down")
	b.Guard = Guard{
		Timeout: f.number(guard["timeout"], "timeout"), Wait: f.number(guard["wait"], "wait"), AckEndpoint: f.text(guard["ack_endpoint"], "ack_endpoint"),
		Reload: f.text(guard["reload"], "reload"), Force: f.flag(guard["force"], "force"),
		AllowDown: slices.Concat(f.texts(m["allow_down"], "allow_down"), f.texts(guard["allow_down"], "allow_down")),
	}
	if checks := guard["checks"]; !isNull(checks) {
		for _, check := range checks.Content {
			b.Guard.Checks = append(b.Guard.Checks, f.texts(check, "a check"))
		}
		if checks.Kind != yaml.SequenceNode || slices.ContainsFunc(checks.Content, func(n *yaml.Node) bool { return len(n.Content) == 0 }) {
			f.fail(checks, "checks is a list of commands, each a list such as [ssh, root@gw, \"true\"]")
		}
	}
	return b
}
