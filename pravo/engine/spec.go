// Package engine plans a set of tasks against a state, and applies the plan.
//
//	evaluate, discover, graph   package config, or any other maker of a Spec
//	plan                        Engine.Plan
//	judge                       package policy, on Plan.Document
//	apply, record               Engine.Apply
//
// It knows neither CUE nor routers. A Guard is all that it knows of rollbacks.
package engine

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/graph"
	"github.com/uapi/uapi/pravo/plugin"
)

// A Spec is what should exist. Its tasks have no cycle.
type Spec struct {
	Tasks []*Task
	Moves []Move
	// Refresh is the age of tasks that have none of their own.
	Refresh Age
	// Fingerprint changes with the source of the spec.
	Fingerprint string
	// Forgets is the records that are not declared, but whose objects another task has taken over.
	Forgets map[string]bool
	// Hides, unless nil, returns an error for an address that may be declared although no task has it.
	Hides func(addr string) error
	// Evaluate begins a walk in which no task has a value yet.
	Evaluate func() Evaluation
}

// An Evaluation gives tasks their configuration as the values of others become
// known. It is safe for concurrent use.
type Evaluation interface {
	// Config has the type of the task's schema. It is asked for after the task's dependencies are filled.
	Config(t *Task) (cty.Value, error)
	// Fill gives a task that is Read its value, which may hold unknowns.
	Fill(t *Task, value cty.Value)
}

// A Mode is the kind of a task.
type Mode string

// The modes. Only the first two have records.
const (
	Managed       Mode = "managed"
	Data          Mode = "data"
	Ephemeral     Mode = "ephemeral"
	Call          Mode = "call"
	Provider      Mode = "provider"
	Output        Mode = "output"
	Env           Mode = "env"
	SecretEnv     Mode = "secret_env"
	RemoteOutputs Mode = "remote_outputs"
)

// A Task is one node of the graph.
type Task struct {
	Addr, Name string
	Mode       Mode
	Type       string
	Schema     *plugin.Schema
	// Instance is the provider that serves the task, or that a Provider task configures.
	Instance *Instance
	// Deps includes the task of the Instance, unless this is a Call.
	Deps []*Task
	// Read is set if another task refers to its values.
	Read bool
	// Sensitive names the attributes that secrets flow into, beside those that the schema marks.
	Sensitive []string
	Lifecycle Lifecycle
	// Import is the id of an object to adopt if there is no record.
	Import string
	// Guess, unless nil, makes an object for the provider to read if there is no record. If it exists, it is imported.
	Guess func(config cty.Value) cty.Value
}

func (t *Task) recorded() bool { return t.Mode == Managed || t.Mode == Data }

// counted is true of the tasks that plans show.
func (t *Task) counted() bool { return t.recorded() || t.Mode == Ephemeral || t.Mode == Call }

// Masked returns the dotted names of all attributes that text must not show.
func (t *Task) Masked() []string {
	marked := t.Schema.Paths(func(a *plugin.Attribute) bool { return a.Sensitive })
	return slices.Compact(slices.Sorted(slices.Values(append(marked, t.Sensitive...))))
}

// An Instance is one configuration of a provider, and one process.
type Instance struct {
	*plugin.Provider
	Key string
	// Task configures it, and is nil if it is no longer declared. Formerly is an earlier address of that task.
	Task     *Task
	Formerly string
	// Guard, unless nil, makes the guard for a configuration.
	Guard func(config cty.Value) (Guard, error)
	// VersionsWriteOnly is true of a provider that sends a write-only value again only when another
	// attribute changes. A plan then need not start it, or reach what it manages, to ask.
	VersionsWriteOnly bool
}

// A Lifecycle tunes how a resource is changed.
type Lifecycle struct {
	CreateBeforeDestroy bool     `json:"create_before_destroy"`
	PreventDestroy      bool     `json:"prevent_destroy"`
	IgnoreChanges       []string `json:"ignore_changes"`
	Refresh             *Age     `json:"refresh"`
}

// A Move renames the record at From, and with Tree all those under it.
type Move struct {
	From, To string
	Tree     bool
}

// An Age is how long a read stays fresh. Zero is "always read".
type Age time.Duration

var ageUnits = map[string]time.Duration{
	"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
}

// UnmarshalText takes always, never, or a number with ms, s, m, h or d.
func (a *Age) UnmarshalText(text []byte) error {
	unit := strings.TrimLeft(string(text), "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(string(text), unit), 10, 64)
	scale := ageUnits[unit]
	switch {
	case string(text) == "always":
		*a = 0
	case string(text) == "never", err == nil && scale > 0 && n > math.MaxInt64/int64(scale):
		*a = math.MaxInt64
	case err == nil && scale > 0:
		*a = Age(time.Duration(n) * scale)
	default:
		return fmt.Errorf(`%q is no age: use "always", "never" or one such as "15m"`, text)
	}
	return nil
}

// Graph is the tasks with their dependencies.
func (s *Spec) Graph() graph.Graph[*Task] {
	return graph.Graph[*Task]{Nodes: s.Tasks, Deps: func(t *Task) []*Task { return t.Deps }}
}

// inputs returns the nearest dependencies that have records.
func inputs(t *Task) (found []*Task) {
	seen := map[*Task]bool{}
	for queue := slices.Clone(t.Deps); len(queue) > 0; queue = queue[1:] {
		dep := queue[0]
		if seen[dep] {
			continue
		}
		seen[dep] = true
		if dep.recorded() {
			found = append(found, dep)
		} else {
			queue = append(queue, dep.Deps...)
		}
	}
	return found
}

func addrsOf(tasks []*Task) []string {
	addrs := make([]string, len(tasks))
	for i, t := range tasks {
		addrs[i] = t.Addr
	}
	slices.Sort(addrs)
	return addrs
}
