package fleet

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/pravo/policy"
	"github.com/uapi/uapi/pravo/state"
)

// Judge returns the first violation. Each host that has changes is judged by itself.
func Judge(passes []*Pass, policies []*policy.Policy) error {
	for _, p := range passes {
		if p.Outcome != Planned || len(policies) == 0 {
			continue
		}
		document, err := json.Marshal(p.document(false))
		for _, rule := range policies {
			if err == nil {
				err = rule.Judge(document)
			}
		}
		if err != nil {
			return fmt.Errorf("host %s: %w", p.Host, err)
		}
	}
	return nil
}

// PolicyInput returns a host's plan as policies read it, or nil if it has no changes. What HideOld keeps out of the
// report is not in it either: whether a policy holds would tell a value, one guess at a time.
func (f *Fleet) PolicyInput(p *Pass) ([]byte, error) {
	if p.Outcome != Planned {
		return nil, nil
	}
	return json.Marshal(p.document(f.hidesOld(p.Host)))
}

// document has the form of any other plan's, so that one policy serves for both.
func (p *Pass) document(hideOld bool) engine.Document {
	d := engine.Document{
		Format: engine.PlanFormat, Created: state.Now(), Actor: p.origin.Actor, Reason: p.origin.Reason,
		Outputs: map[string]engine.DocumentOutput{}, Changes: []engine.DocumentChange{}, Guards: []engine.Preview{*p.Guard},
	}
	changed := map[string]bool{}
	for _, a := range p.core.Plan.Actions {
		if hideOld {
			a = withoutOld(a)
		}
		change := engine.DocumentChange{Subject: subjectOf(a.Resource, a.Kind)}
		change.Before, change.After = a.Attributes(hideOld)
		change.Unguarded, change.Drifted = a.Unguarded, a.Cause == plan.ByRouter || a.Cause == plan.ByBoth
		switch a.Action {
		case plan.Create:
			change.Action = engine.Create
			d.Summary.Add++
		case plan.Update:
			change.Action = engine.Update
			d.Summary.Change++
		default:
			change.Action = engine.Delete
			d.Summary.Destroy++
		}
		d.Changes, changed[a.Resource] = append(d.Changes, change), true
	}
	d.Summary.BlastRadius = len(d.Changes)
	for _, r := range p.core.Manifest.Resources {
		if !changed[r.ID] {
			d.Changes = append(d.Changes, engine.DocumentChange{Subject: subjectOf(r.ID, r.Kind)})
		}
	}
	d.Stats.Total, d.Stats.Reached = len(d.Changes), len(d.Changes)
	return d
}

func subjectOf(id string, kind *model.Kind) engine.Subject {
	_, name, _ := strings.Cut(strings.TrimSuffix(id, "]"), "[")
	return engine.Subject{
		Addr: id, Mode: engine.Managed, Type: kind.ProviderType, Name: name, Action: engine.NoOp, Provider: "uapi",
	}
}
