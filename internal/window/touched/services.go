package touched

import (
	"errors"
	"slices"

	"github.com/uapi/uapi/openwrt"
)

// An Action is what was done to a service's processes. A rollback does it again, so that
// the service reads the files that are back.
type Action string

// The actions. Enabling and disabling are none, and a start or a stop counts as a Restart.
const (
	Reload  Action = "reload"
	Restart Action = "restart"
)

// A Service is an init script's state before its first change.
type Service struct {
	Name   openwrt.Service      `json:"name"`
	Was    openwrt.ServiceState `json:"was"`
	Action Action               `json:"action,omitempty"`
	// Switched means that the window has enabled or disabled it.
	Switched bool `json:"switched,omitempty"`
}

// mustStop reports whether the window may have started a service that was stopped.
func (s Service) mustStop() bool { return !s.Was.Started && s.Action != "" }

func (s *Set) serviceAt(name openwrt.Service) int {
	for i := range s.Services {
		if s.Services[i].Name == name {
			return i
		}
	}
	return -1
}

func (s *Set) saveService(root openwrt.Root, name openwrt.Service, action Action) {
	i := s.serviceAt(name)
	if i < 0 {
		i = len(s.Services)
		s.Services = append(s.Services, Service{Name: name, Was: root.StateOf(name)})
	}
	if action == "" {
		s.Services[i].Switched = true
	} else if s.Services[i].Action != Restart {
		s.Services[i].Action = action
	}
}

// AddNewService notes a service that a package has brought, and so was neither started nor enabled.
func (s *Set) AddNewService(name openwrt.Service) {
	if s.serviceAt(name) < 0 {
		s.Services = append(s.Services, Service{Name: name, Action: Restart})
	}
}

// ServiceNames lists the services.
func (s *Set) ServiceNames() []string {
	var names []string
	for _, service := range s.Services {
		names = append(names, service.Name.Name())
	}
	return names
}

func (s *Set) restoreServices(root openwrt.Root) (enabled []string, failed error) {
	for _, service := range s.Services {
		if !root.Installed(service.Name) {
			continue
		}
		if service.Switched && !service.Was.Enabled {
			// A power cut may have left one of its two links. It then starts at boot, but says that it is disabled.
			failed = errors.Join(failed, root.Control(service.Name, "disable"))
		}
		changed, err := root.SetEnabled(service.Name, service.Was.Enabled)
		failed = errors.Join(failed, err)
		if changed && service.Was.Enabled {
			enabled = append(enabled, service.Name.Name())
		}
		if service.mustStop() {
			_ = root.Control(service.Name, "stop") // NotStopped tells; some scripts fail if nothing runs
		}
	}
	return enabled, failed
}

// NotStopped returns an error for each service that a Restore has failed to stop.
func (s *Set) NotStopped(root openwrt.Root) (failures []error) {
	for _, service := range s.Services {
		if service.mustStop() && root.ConditionOf(service.Name) == openwrt.Runs {
			failures = append(failures, &openwrt.ReloadError{Service: service.Name.Name(), Err: errors.New("it did not stop")})
		}
	}
	return failures
}

// Amend makes the reloads after a Restore start what was started, and leave alone what was stopped.
func (s *Set) Amend(c openwrt.Change) openwrt.Change {
	for _, service := range s.Services {
		name := service.Name.Name()
		switch {
		case service.mustStop():
			c.Work.Services = slices.DeleteFunc(slices.Clone(c.Work.Services), func(other openwrt.Service) bool {
				return other.Name() == name
			})
		case service.Action != "":
			c.Work = c.Work.With(openwrt.Reloads{Services: []openwrt.Service{service.Name}})
			c.Insist = With(c.Insist, name)
		}
		if service.Action == Restart {
			c.Anew = With(c.Anew, name)
		}
	}
	return c
}
