package health

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
)

// serviceChecks has callers, who need no token, share one run of the init scripts.
var serviceChecks = struct {
	sync.Mutex
	running map[openwrt.Root]func() error
}{running: map[openwrt.Root]func() error{}}

// Services returns an error that names the catalogue's services which are enabled, and have crashed.
func Services(root openwrt.Root) error {
	serviceChecks.Lock()
	check := serviceChecks.running[root]
	if check == nil {
		check = sync.OnceValue(func() error {
			defer func() {
				serviceChecks.Lock()
				defer serviceChecks.Unlock()
				delete(serviceChecks.running, root)
			}()
			return checkServices(root)
		})
		serviceChecks.running[root] = check
	}
	serviceChecks.Unlock()
	return check()
}

func checkServices(root openwrt.Root) error {
	var all openwrt.Reloads
	for _, r := range resources.All() {
		for _, name := range r.Reloads {
			all = all.With(openwrt.Reloads{Services: []openwrt.Service{openwrt.Service(name)}})
		}
	}
	var failing []string
	for _, name := range all.Names() {
		if s := openwrt.Service(name); root.ConditionOf(s) == openwrt.Fails && root.Enabled(s) {
			failing = append(failing, name)
		}
	}
	if failing == nil {
		return nil
	}
	slices.Sort(failing)
	return errors.New("enabled, but not running: " + strings.Join(failing, ", "))
}
