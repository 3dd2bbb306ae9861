package health

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
)

// surveying keeps callers who need no token from running many init scripts at once.
var surveying sync.Mutex

// Services returns an error that names the catalogue's services which are enabled, and have crashed.
func Services(root openwrt.Root) error {
	var all openwrt.Reloads
	for _, r := range resources.All() {
		for _, name := range r.Reloads {
			all = all.With(openwrt.Reloads{Services: []openwrt.Service{openwrt.Service(name)}})
		}
	}
	surveying.Lock()
	defer surveying.Unlock()
	var failing []string
	for _, name := range all.Names() {
		if root.ConditionOf(openwrt.Service(name)) == openwrt.Fails {
			failing = append(failing, name)
		}
	}
	if failing == nil {
		return nil
	}
	slices.Sort(failing)
	return errors.New("enabled, but not running: " + strings.Join(failing, ", "))
}
