package engine

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"

	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

// An Action is what a plan does to a task.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Read    Action = "read"
	NoOp    Action = "no-op"
	Open    Action = "open"
	Invoke  Action = "call"
	Rename  Action = "move"
)

// Acts reports whether the action changes a real object.
func (a Action) Acts() bool { return a == Create || a == Update || a == Replace || a == Delete }

// PlanFormat is the version of a saved Plan, and of its Document.
const PlanFormat = 1

// A Plan is saved as its JSON.
type Plan struct {
	Format      int       `json:"format"`
	Created     time.Time `json:"created"`
	Command     string    `json:"command"`
	Actor       string    `json:"actor,omitempty"`
	Reason      string    `json:"reason,omitempty"`
	GitRevision string    `json:"git_revision,omitempty"`
	Lineage     string    `json:"lineage"`
	Fingerprint string    `json:"config_fingerprint"`
	// Tags and SysTags are for whoever evaluates the spec again.
	Tags    []string `json:"tags"`
	SysTags bool     `json:"sys_tags"`
	// Providers maps instances to versions.
	Providers map[string]string `json:"providers"`
	Destroy   bool              `json:"destroy"`
	Refresh   Refresh           `json:"refresh"`

	Stats       Stats     `json:"stats"`
	BlastRadius int       `json:"blast_radius"`
	Hints       []string  `json:"hints,omitempty"`
	Changes     []*Change `json:"changes"`
	// Inputs is the revisions of the records that the changes read, and do not write.
	Inputs           map[string]int          `json:"inputs"`
	InputGenerations map[string]string       `json:"input_generations"`
	Outputs          map[string]OutputChange `json:"outputs"`
	Guards           []Preview               `json:"guards,omitempty"`
	ApplyTxn         string                  `json:"apply_txn,omitempty"`
}

// Stats counts what planning did.
type Stats struct {
	Total     int `json:"total"`
	Reached   int `json:"reached"`
	Skipped   int `json:"skipped"`
	Removed   int `json:"removed,omitempty"`
	Refreshed int `json:"refreshed"`
	Fresh     int `json:"fresh"`
	NotRead   int `json:"not_read"`
	Drifted   int `json:"drifted"`
	Opened    int `json:"opened"`
	Called    int `json:"called"`
	Imported  int `json:"imported"`
	Moved     int `json:"moved"`
}

// A Subject is what a saved plan and its document both say of a task.
type Subject struct {
	Addr            string   `json:"addr"`
	Mode            Mode     `json:"mode"`
	Type            string   `json:"type"`
	Name            string   `json:"name"`
	Action          Action   `json:"action"`
	Provider        string   `json:"provider,omitempty"`
	Reasons         []string `json:"reasons,omitempty"`
	RequiresReplace []string `json:"requires_replace,omitempty"`
	MovedFrom       string   `json:"moved_from,omitempty"`
	// Tainted is a replacement of what a failed create has left.
	Tainted bool `json:"tainted,omitempty"`
	// Deferred waits for the apply, as an input is not known.
	Deferred     bool     `json:"deferred,omitempty"`
	Skipped      bool     `json:"skipped,omitempty"`
	Refreshed    bool     `json:"refreshed,omitempty"`
	Drifted      bool     `json:"drifted,omitempty"`
	Applied      bool     `json:"applied,omitempty"`
	Unguarded    bool     `json:"not_guarded,omitempty"`
	Dependencies []string `json:"dependencies,omitempty"`
	Dependents   []string `json:"dependents,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
}

// A Change is the plan for one task.
type Change struct {
	Subject
	Config  Value `json:"config,omitzero"`
	Prior   Value `json:"prior,omitzero"`
	Planned Value `json:"planned,omitzero"`
	// Private and Identity are those of Prior, or for a Delete those that the provider has planned.
	Private  []byte          `json:"private,omitempty"`
	Identity plugin.Identity `json:"identity,omitzero"`
	// Recorded is what the record held before a read found Prior in its place.
	Recorded  Value    `json:"-"`
	Sensitive []string `json:"sensitive,omitempty"`
	// Imported is the record that the apply stores first.
	Imported *state.Record `json:"imported,omitempty"`
	// Writes is set if the apply writes the record, which even a no-op may.
	Writes bool `json:"writes,omitempty"`
	// Forced is a replacement that was asked for. Deposed counts objects left by earlier ones.
	Forced  bool `json:"forced,omitempty"`
	Deposed int  `json:"deposed,omitempty"`
	// Grace is how long after the change a guard waits before it reads the object again.
	Grace time.Duration `json:"grace_ns,omitempty"`
	// Last is for what no guard can undo. It waits until the windows are kept, unless another change needs it first.
	Last            bool   `json:"last,omitempty"`
	PriorRevision   int    `json:"prior_revision"`
	PriorGeneration string `json:"prior_generation"`

	task *Task
	// Secrets is Config with its write-only attributes. It is not saved.
	Secrets Value `json:"-"`
	unread  bool
}

func (c *Change) priorObject() plugin.Object {
	return plugin.Object{Value: c.fitted(c.Prior), Private: c.Private, Identity: c.Identity}
}

func (c *Change) setPrior(o plugin.Object) {
	c.Prior, c.Private, c.Identity = Value{o.Value}, o.Private, o.Identity
}

// storedAddr is where the task's record is before the apply.
func (c *Change) storedAddr() string { return cmp.Or(c.MovedFrom, c.Addr) }

// pending reports whether the task's values may differ after the apply.
func (c *Change) pending() bool { return c.Action.Acts() || c.Deferred }

// An OutputChange has the action create, update, delete or no-op.
type OutputChange struct {
	Action    Action `json:"action"`
	Value     Value  `json:"value,omitzero"`
	Sensitive bool   `json:"sensitive,omitempty"`
}

// A Value is saved as msgpack with its type, so that unknowns survive. The zero Value is absent.
type Value struct{ cty.Value }

// IsZero reports whether it is absent.
func (v Value) IsZero() bool { return v.Value == cty.NilVal }

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	data, err := msgpack.Marshal(v.Value, cty.DynamicPseudoType)
	if err != nil {
		return nil, err
	}
	return json.Marshal(data)
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(text []byte) (err error) {
	var data []byte
	if err = json.Unmarshal(text, &data); err == nil {
		v.Value, err = msgpack.Unmarshal(data, cty.DynamicPseudoType)
	}
	return err
}

// A Summary counts a replacement as both an add and a destroy.
type Summary struct {
	Add         int `json:"add"`
	Change      int `json:"change"`
	Destroy     int `json:"destroy"`
	Read        int `json:"read"`
	BlastRadius int `json:"blast_radius"`
}

func (s *Summary) count(mode Mode, action Action) {
	switch {
	case action == Read:
		s.Read++
	case mode != Managed:
	case action == Create:
		s.Add++
	case action == Update:
		s.Change++
	case action == Delete:
		s.Destroy++
	case action == Replace:
		s.Add++
		s.Destroy++
	}
}

// Summary counts the changes, applied or not.
func (p *Plan) Summary() Summary {
	s := Summary{BlastRadius: p.BlastRadius}
	for _, c := range p.Changes {
		s.count(c.Mode, c.Action)
		s.Destroy += c.Deposed
	}
	return s
}

// Shown reports whether the change is one that an operator must see.
func (c *Change) Shown() bool {
	changesObject := c.Mode == Managed && c.Action.Acts() || c.Deposed > 0
	readsLater := c.Mode == Data && c.Deferred
	return changesObject || readsLater || c.MovedFrom != "" || c.Imported != nil
}

// HasChanges is false of a plan that at most brings records up to date.
func (p *Plan) HasChanges() bool {
	return slices.ContainsFunc(p.Changes, func(c *Change) bool { return c.Shown() && !c.Applied }) || p.changesOutputs()
}

func (p *Plan) changesOutputs() bool {
	for _, o := range p.Outputs {
		if o.Action != NoOp {
			return true
		}
	}
	return false
}
