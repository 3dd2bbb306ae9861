package enroll

import (
	"errors"
	"fmt"
	"strings"

	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/pravo/internal/fleet/bindfile"
	"github.com/uapi/uapi/pravo/internal/fleet/importer"
	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
)

// prepare finds all that can be known to fail without a router.
func (r *run) prepare(targets []Target) ([]*enrolment, error) {
	err := errors.Join(checkBindingsPlace(r.Dir, r.Bindings), r.bindings.Editable(), r.token().Check(), r.checkHub())
	if err != nil {
		return nil, err
	}
	var all []*enrolment
	var faults []error
	for i, t := range targets {
		t, err := r.complete(t)
		if err != nil {
			faults = append(faults, t.fault(err))
		}
		targets[i] = t
		all = append(all, &enrolment{Target: t, Result: Result{Result: rollout.Result{Host: t.Name}, Done: []string{}}})
	}
	if err := joinFaults(append(faults, checkDistinct(targets)...)); err != nil {
		return nil, err
	}
	// A layer may name a host that is only about to be declared.
	hosts, err := r.newHosts(r.before, all)
	if err != nil {
		return nil, err
	}
	return all, importer.New(r.before.Resolver.Repository).With(hosts).Faults.Err()
}

// complete gives a target the address in its binding, if it has none.
func (r *run) complete(t Target) (Target, error) {
	if err := t.check(); err != nil {
		return t, err
	}
	for _, h := range r.before.Resolver.Hosts {
		if h.Name != t.Name && strings.EqualFold(h.Name, t.Name) {
			return t, fmt.Errorf("the fleet spells host %s as %s", t.Name, h.Name)
		}
	}
	if b := r.before.Bindings[t.Name]; b != nil {
		if err := b.Check(); err != nil {
			return t, fmt.Errorf("%s: %w", t.Name, err)
		}
		if login, err := via.ParseSSH(b.Via); err == nil && t.SSH.Name == "" {
			t.SSH = login
		}
	}
	if t.SSH.Name == "" {
		return t, fmt.Errorf("%s needs an SSH address, such as root@192.168.1.1, since it has no binding with an ssh via",
			t.Name)
	}
	return t, nil
}

// checkEditable tries an edit of a host's binding in memory. That parses the whole file, which for a large fleet
// would hold up the start, so it waits for the host's turn.
func (r *run) checkEditable(host string) error {
	trial := []bindfile.Member{
		{Name: "endpoint", Value: "https://router"}, {Name: "token", Value: "trial"}, {Name: "token_env"},
	}
	return r.bindings.Check(host, trial...)
}
