package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/fleet"
	"github.com/uapi/uapi/pravo/internal/atomicfile"
	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
)

func (f *fleetProgram) savePlan(name string, all *fleet.Fleet, passes []*fleet.Pass) error {
	cores := make([]*rollout.Pass, len(passes))
	for i, p := range passes {
		cores[i] = p.Core()
	}
	data, err := rollout.Save(all.Revision.Commit, cores)
	if err == nil {
		err = atomicfile.Write(f.file(name), data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("the plan was not saved: %w", err)
	}
	return nil
}

// A savedPlan is the file of an apply.
type savedPlan struct {
	hosts map[string]rollout.SavedHost
	// gone are the hosts that the repository no longer has.
	gone []fleet.Report
}

func (f *fleetProgram) readPlan(name string) (*savedPlan, error) {
	data, err := os.ReadFile(f.existing(name))
	if err != nil {
		return nil, err
	}
	saved, err := rollout.ParseSaved(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	s := &savedPlan{hosts: map[string]rollout.SavedHost{}}
	for _, h := range saved.Hosts {
		if !fleet.HostName.MatchString(h.Host) {
			return nil, fmt.Errorf("%s: %q is no host's name", name, h.Host)
		}
		s.hosts[h.Host] = h
	}
	return s, nil
}

// narrow keeps those of the selected hosts that the file has.
func (f *fleetProgram) narrow(s *savedPlan, all *fleet.Fleet, hosts []*fleet.Host) ([]*fleet.Host, error) {
	for _, name := range f.hosts {
		if _, has := s.hosts[name]; !has {
			return nil, fmt.Errorf("the saved plan has no host %s", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.hosts)) {
		if all.Repository.Host(name) == nil && len(f.hosts)+len(f.labels) == 0 {
			s.gone = append(s.gone, fleet.Report{
				Host: name, Revision: all.Revision, Outcome: fleet.Failed, Actions: []fleet.Action{},
				Error: "it has left the repository since the plan was saved",
			})
		}
	}
	hosts = slices.DeleteFunc(hosts, func(h *fleet.Host) bool { return s.hosts[h.Name].Host == "" })
	if len(hosts) == 0 {
		return nil, errors.New("none of the saved plan's hosts is selected")
	}
	return hosts, nil
}

// admit fails the passes that have moved, and counts them with the hosts that are gone.
func (s *savedPlan) admit(passes []*fleet.Pass) (refused int) {
	for _, p := range passes {
		if !s.hosts[p.Host].Admit(p.Core()) {
			p.Outcome, p.Error = fleet.Failed, p.Core().Error
			refused++
		}
	}
	return refused + len(s.gone)
}

// A staleError is an apply of a file in which some hosts had moved.
type staleError struct{ error }

func (e *staleError) Unwrap() []error { return []error{e.error, engine.ErrStale} }
