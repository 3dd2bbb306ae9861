package fleet

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/render"
	"github.com/uapi/uapi/pravo/internal/routers"
)

// An Outcome is where a pass has left a host.
type Outcome string

// The outcomes.
const (
	// Converged needed nothing, and Planned has changes that have not been applied.
	Converged Outcome = "converged"
	Planned   Outcome = "planned"
	Applied   Outcome = "applied"
	// Applying is only in a status: the apply is running, or was killed.
	Applying Outcome = "applying"
	// Partial has kept the changes that did not fail.
	Partial    Outcome = "partial"
	RolledBack Outcome = "rolled_back"
	Failed     Outcome = "failed"
	// Skipped was not begun, because the rollout had stopped.
	Skipped Outcome = "skipped"
	// Held is not tried again by reconcile, because its manifest was rolled back or failed its checks.
	Held    Outcome = "held"
	Offline Outcome = "offline"
	Unbound Outcome = "unbound"
)

// A Report is one host's pass. It holds no secret.
type Report struct {
	Host string `json:"host"`
	Revision
	Manifest string          `json:"manifest"`
	Outcome  Outcome         `json:"outcome"`
	Error    string          `json:"error,omitempty"`
	Actions  []Action        `json:"actions"`
	Summary  Summary         `json:"summary"`
	Guard    *engine.Preview `json:"guard,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
}

// A Summary counts the actions.
type Summary struct {
	Create    int `json:"create"`
	Update    int `json:"update"`
	Remove    int `json:"remove"`
	Skip      int `json:"skip"`
	Unchanged int `json:"unchanged"`
}

func (s Summary) String() string {
	return fmt.Sprintf("%d to create, %d to update, %d to remove, %d to skip, %d unchanged", s.Create, s.Update, s.Remove, s.Skip, s.Unchanged)
}

// An Action is create, update, remove, skip or none.
type Action struct {
	Resource string        `json:"resource"`
	Action   string        `json:"action"`
	Fields   []FieldChange `json:"fields,omitempty"`
	// From is the layers of the fields.
	From      []string `json:"from,omitempty"`
	Reason    string   `json:"reason,omitempty"`
	Unguarded bool     `json:"not_guarded,omitempty"`
	Failed    bool     `json:"failed,omitempty"`
}

// A FieldChange has its values as text; "" is unset.
type FieldChange struct {
	Field string `json:"field"`
	Old   string `json:"old"`
	New   string `json:"new"`
}

func (r *Report) count() {
	r.Summary = Summary{}
	for _, a := range r.Actions {
		s := &r.Summary
		*map[string]*int{"create": &s.Create, "update": &s.Update, "remove": &s.Remove, "skip": &s.Skip, "none": &s.Unchanged}[a.Action]++
	}
}

// Changes returns the actions other than none.
func (r *Report) Changes() []Action {
	return slices.DeleteFunc(slices.Clone(r.Actions), func(a Action) bool { return a.Action == "none" })
}

func (r *Report) changed() []string {
	ids := []string{}
	for _, a := range r.Changes() {
		ids = append(ids, a.Resource)
	}
	return ids
}

func unchanged(m *Manifest) []Action {
	actions := make([]Action, len(m.Resources))
	for i, r := range m.Resources {
		actions[i] = Action{Resource: r.ID, Action: "none"}
	}
	return actions
}

// actions tells a plan in the documents' own terms.
func (x *translation) actions(plan *engine.Plan, hideOld bool) (all []Action) {
	changed := map[string]Action{}
	for _, c := range plan.Changes {
		r := x.byID[c.Addr]
		a := Action{Resource: c.Addr, Action: "update", Unguarded: c.Unguarded}
		switch {
		case x.misordered[c.Addr]:
			a.Fields = []FieldChange{{"ids", "another order", render.Spell(c.Config.GetAttr("ids"), false)}}
			all = append(all, a)
		case x.spec.Forgets[c.Addr]:
		case c.Action == engine.Delete:
			if a.Action = "remove"; !c.Prior.IsNull() && !routers.Deletes(c.Prior.Value) {
				a.Reason, a.Unguarded = "only released: it stays on the router", false
			}
			all = append(all, a)
		case r != nil && c.Action.Acts():
			x.describe(&a, r, c, hideOld && r.kind.name == "UciSection")
			if len(a.Fields) > 0 || a.Reason != "" || a.Action == "create" {
				changed[r.ID] = a
			}
		}
	}
	actions := unchanged(x.Manifest)
	for i, a := range actions {
		if change, ok := changed[a.Resource]; ok {
			actions[i] = change
		}
	}
	return append(actions, all...)
}

var optionPath = regexp.MustCompile(`^(options|lists|secret_options_digest|extra|extra_lists|extra_secrets_digest)\["(\w+)"\]$`)

func (x *translation) describe(a *Action, r *Resource, c *engine.Change, hideOld bool) {
	if c.Action == engine.Create {
		a.Action = "create"
	}
	var reasons []string
	for _, d := range render.Differences(c.Prior, c.Planned, c.Sensitive) {
		if attribute, id, ok := strings.Cut(d.Path, `["`); ok && strings.HasSuffix(attribute, "_on") && d.After != "" {
			reasons = append(reasons, strings.TrimSuffix(attribute, "_on")+"On "+strings.TrimSuffix(id, `"]`))
		} else if d.Path == "managed" && d.Before == "false" {
			reasons = append(reasons, "it is anonymous, and gets its name")
		}
		if change, ok := fieldChange(r, c, d); ok && !slices.ContainsFunc(a.Fields, func(f FieldChange) bool { return f.Field == change.Field }) {
			if hideOld && change.Old != "" {
				change.Old = hiddenText
			}
			if a.Fields = append(a.Fields, change); r.fields[change.Field] != nil {
				history := r.fields[change.Field].history
				a.From = append(a.From, history[len(history)-1].layer.Name)
			}
		}
	}
	if a.From == nil {
		a.From = []string{r.docs[len(r.docs)-1].layer.Name}
	}
	a.From, a.Reason = slices.Compact(slices.Sorted(slices.Values(a.From))), strings.Join(reasons, ", ")
}

// fieldChange is false for an attribute that no document sets.
func fieldChange(r *Resource, c *engine.Change, d render.Difference) (FieldChange, bool) {
	holders := r.kind.optionMaps()
	secrets := strings.TrimSuffix(holders.secrets, "_wo")
	change := FieldChange{optionPath.ReplaceAllString(d.Path, holders.plain+".$2"), d.Before, d.After}
	switch name, isSecret := strings.CutSuffix(d.Path, "_digest"); {
	case isSecret || strings.HasPrefix(d.Path, secrets+"_digest"):
		if change.Field = strings.TrimSuffix(change.Field, "_digest"); name == secrets {
			change.Field = holders.plain + " (secret)"
		}
		change.Old, change.New = map[bool]string{true: "(sensitive)"}[c.Action != engine.Create], map[bool]string{true: "(sensitive)"}[d.After != ""]
		return change, true
	case d.Path == "content_base64":
		change = FieldChange{"content", sumOf(c.Prior), sumOf(c.Planned)}
		if change.Old == "" && c.Action != engine.Create {
			change.Old = "(other content)"
		}
	case d.Path == "running" || d.Path == "installed":
		states := map[string]map[string]string{"running": {"true": "running", "false": "stopped"}, "installed": {"true": "present", "false": "absent"}}[d.Path]
		change = FieldChange{"state", states[d.Before], states[d.After]}
	}
	return change, r.kind.fields[change.Field] != nil && change.Field != "id" || r.kind.isOption(change.Field)
}

func sumOf(file engine.Value) string {
	if file.IsNull() || file.GetAttr("content_base64").IsNull() {
		return ""
	}
	data, _ := base64.StdEncoding.DecodeString(file.GetAttr("content_base64").AsString()) // we have encoded it
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))[:len("sha256:")+12]
}
