// Package procd says what OpenWrt's service manager knows of a service's processes.
//
// It reads procd's own list, or the words of an init script. It runs no program,
// and knows nothing of uci.
package procd

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/internal/bus"
)

// A Standing is how a service stands with procd.
type Standing int

// The standings.
const (
	// Unknown means that nothing runs, and that the init script does not say why.
	Unknown Standing = iota
	// Stopped means that someone stopped the service, or that nobody has started it.
	Stopped
	// Started means that procd holds the service, with any number of instances.
	Started
	// Unmanaged means that there is no process of procd's to look at, as with a script that does not use it.
	Unmanaged
)

// A Status is one look at a service.
type Status struct {
	Standing Standing
	// Live instances run. Dead ones should, and wait to be started again or have been given up.
	Live, Dead int
	// HungUp counts the dead ones that a SIGHUP ended, and that procd will start again. They have not crashed.
	HungUp int
	// Exact is false if the counts come from an init script, where "running" may mean any number.
	Exact bool
	// Terse is true if the script says only whether it runs, and so never that it has died.
	Terse bool
	// PIDs are those of the live instances, sorted, if procd gave them.
	PIDs []int
}

// Missing counts the instances that do not run, of a service that should have at least wanted.
func (s Status) Missing(wanted int) int {
	switch {
	case s.Standing == Unmanaged:
		return 0
	case !s.Exact && s.Live > 0:
		return s.Dead
	default:
		return max(s.Dead, wanted-s.Live)
	}
}

// exitHungUp is how procd shows a death by SIGHUP.
const exitHungUp = 128 + 1

type instance struct {
	Running  bool
	PID      int
	ExitCode int `json:"exit_code"`
	// Respawn is absent for a program that is run once, and after procd has given up on a loop.
	Respawn *struct{}
}

// Look asks procd. It reports false if procd does not answer, or does not hold the service.
func Look(conn *bus.Conn, name string) (Status, bool) {
	answer, err := conn.Call("service", "list", bus.String("name", name))
	if err != nil {
		return Status{}, false
	}
	return parseList(answer, name)
}

func parseList(answer []byte, name string) (Status, bool) {
	var services map[string]struct{ Instances map[string]instance }
	if err := json.Unmarshal(answer, &services); err != nil {
		return Status{}, false
	}
	service, held := services[name]
	status := Status{Standing: Started, Exact: true}
	for _, in := range service.Instances {
		switch {
		case in.Running:
			status.Live++
			status.PIDs = append(status.PIDs, in.PID)
		case in.Respawn != nil || in.ExitCode != 0:
			status.Dead++
		}
		if !in.Running && in.Respawn != nil && in.ExitCode == exitHungUp {
			status.HungUp++
		}
	}
	slices.Sort(status.PIDs)
	return status, held
}

// ParseStatus reads what an init script prints for "status". It reports false for
// words that are not those of procd's shell library.
func ParseStatus(output string) (Status, bool) {
	output = strings.TrimSpace(output)
	last := output[strings.LastIndexByte(output, '\n')+1:]
	switch last {
	case "inactive":
		return Status{Standing: Stopped}, true
	case "active with no instances":
		return Status{Standing: Started}, true
	case "running":
		return Status{Standing: Started, Live: 1}, true
	case "not running":
		return Status{Standing: Started, Dead: 1}, true
	}
	counts, partial := strings.CutPrefix(strings.TrimSuffix(last, ")"), "running (")
	liveText, allText, _ := strings.Cut(counts, "/")
	live, liveErr := strconv.Atoi(liveText)
	all, allErr := strconv.Atoi(allText)
	if !partial || liveErr != nil || allErr != nil {
		return Status{}, false
	}
	return Status{Standing: Started, Live: live, Dead: all - live}, true
}
