package rollout

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/uapi/uapi/pravo/state"
)

const (
	savedKind   = "fleet plan"
	savedFormat = 1
)

// A Saved is a plan that was reviewed. It holds no secret and no edit: an apply plans again, and compares.
type Saved struct {
	Kind    string      `json:"kind"`
	Format  int         `json:"format"`
	Created time.Time   `json:"created"`
	Commit  string      `json:"revision"`
	Hosts   []SavedHost `json:"hosts"`
}

// A SavedHost has a Router and a State only if it has Actions.
type SavedHost struct {
	Host     string  `json:"host"`
	Outcome  Outcome `json:"outcome"`
	Manifest string  `json:"manifest"`
	// Router is a digest of which router it is, and State one of what the plan has found there.
	Router  string        `json:"router,omitempty"`
	State   string        `json:"state,omitempty"`
	Actions []SavedAction `json:"actions,omitempty"`
}

// A SavedAction leaves out what differs from one clone to the next, such as a diff.
type SavedAction struct {
	Resource string       `json:"resource"`
	Action   string       `json:"action"`
	Fields   []SavedField `json:"fields,omitempty"`
}

// A SavedField is a plan.FieldChange.
type SavedField struct {
	Field string `json:"field"`
	Old   string `json:"old"`
	New   string `json:"new"`
}

// Save returns the text of a file.
func Save(commit string, passes []*Pass) ([]byte, error) {
	s := Saved{Kind: savedKind, Format: savedFormat, Created: state.Now(), Commit: commit}
	for _, p := range passes {
		s.Hosts = append(s.Hosts, p.saved())
	}
	data, err := json.MarshalIndent(s, "", "  ")
	return append(data, '\n'), err
}

// ParseSaved is the reverse of Save.
func ParseSaved(data []byte) (*Saved, error) {
	s := new(Saved)
	err := json.Unmarshal(data, s)
	switch {
	case s.Kind == savedKind && s.Format > savedFormat:
		return nil, fmt.Errorf("it has format %d, and this pravo reads up to %d; upgrade pravo", s.Format, savedFormat)
	case err != nil || s.Kind != savedKind || s.Format < 1:
		return nil, errors.New(`it was not written by "pravo fleet plan --out", or is damaged`)
	case len(s.Hosts) == 0:
		return nil, errors.New("it has no hosts")
	default:
		return s, nil
	}
}

func (p *Pass) saved() SavedHost {
	h := SavedHost{Host: p.Host(), Outcome: p.Outcome, Manifest: p.Manifest.Digest}
	if p.Outcome != Planned {
		return h
	}
	for _, a := range p.Plan.Actions {
		action := SavedAction{Resource: a.Resource, Action: a.Action}
		for _, f := range a.Fields {
			action.Fields = append(action.Fields, SavedField(f))
		}
		h.Actions = append(h.Actions, action)
	}
	// The files behind these hashes hold secrets. The key, which only the router's tokens can read, stops guesses.
	sum := hmac.New(sha256.New, []byte(p.books.routerID))
	h.Router = hex.EncodeToString(sum.Sum(nil))
	fmt.Fprintln(sum, p.Plan.Transaction.Expect)
	for _, stray := range p.Plan.Strays {
		fmt.Fprintln(sum, stray.Resource, stray.Option)
		if stray.Section != nil { // tokens differ in how much of a key's line they see
			fmt.Fprintln(sum, stray.Fields())
		}
	}
	h.State = hex.EncodeToString(sum.Sum(nil))
	return h
}

// Admit fails a pass that would do anything but what was saved, and reports whether it has left it alone.
func (h SavedHost) Admit(p *Pass) bool {
	if p.Outcome != Planned && p.Outcome != Converged {
		return true
	}
	moved := h.whatMoved(p.saved())
	if moved != "" {
		p.fail(Failed, fmt.Errorf("%s since the plan was saved; plan again", moved))
	}
	return moved == ""
}

func (h SavedHost) whatMoved(now SavedHost) string {
	isSame := func(a, b SavedAction) bool {
		return a.Resource == b.Resource && a.Action == b.Action && slices.Equal(a.Fields, b.Fields)
	}
	switch {
	case now.Manifest != h.Manifest:
		return "its manifest has changed"
	case now.Outcome == Converged: // so that the same file can finish a rollout that has stopped
		return ""
	case h.Outcome == Converged:
		return "it has come to need changes"
	case h.Outcome != Planned:
		return "it was " + string(h.Outcome) + ", and has got a plan only"
	case now.Router != h.Router:
		return "its binding has come to lead to another router"
	case now.State != h.State:
		return "its router has changed"
	case !slices.EqualFunc(now.Actions, h.Actions, isSame):
		return "its plan has changed"
	default:
		return ""
	}
}
