package env

import (
	"maps"
	"slices"
	"strings"

	"github.com/uapi/uapi/pravo/graph"
)

// A commit's first parent is the model before it, which is where an undo leads. Its trailers say the rest:
//
//	Source: ID   what was merged or deployed. A squashed commit has no parent to say so
//	Keeps: ID    a parent that is there only so that the branch loses no commit, such as one that was undone
const (
	sourceTrailer = "Source: "
	keepsTrailer  = "Keeps: "
)

// A note is what a commit says beside its tree.
type note struct {
	author, message, source string
	// adopt makes the source a parent, so that the remote's branch can follow.
	adopt bool
}

// record moves the environment to a new commit. The objects are written before the store commits, and the branch after.
func (t *txn) record(e *Environment, m model, n note) error {
	top, err := t.gitTree(m)
	if err != nil {
		return err
	}
	var parents []string
	lines := []string{n.message, "", "Environment: " + e.Name}
	add := func(id string) bool {
		fresh := t.repo.has(id) && !slices.Contains(parents, id)
		if fresh {
			parents = append(parents, id)
		}
		return fresh
	}
	add(e.Head)
	if n.adopt {
		add(n.source)
	}
	for _, id := range []string{e.Tip, t.repo.branch(e.Name)} {
		if add(id) {
			lines = append(lines, keepsTrailer+id)
		}
	}
	if n.source != "" {
		lines = append(lines, sourceTrailer+n.source)
	}
	e.Head, err = t.repo.writeCommit(top, n.author, t.Member.Name, strings.Join(lines, "\n")+"\n", parents)
	e.Tip = e.Head
	t.move(e)
	return err
}

func (t *txn) move(e *Environment) {
	t.put(e)
	if !slices.Contains(t.moved, e.Name) {
		t.moved = append(t.moved, e.Name)
	}
}

// mend records a model that git has lost. What was before cannot be told, so undo stops there.
func (t *txn) mend(e *Environment) error {
	if t.repo.has(e.Head) && t.repo.has(e.Tip) {
		if t.repo.branch(e.Name) != e.Tip {
			t.move(e)
		}
		return nil
	}
	lost := e.Head
	e.Head = t.repo.branch(e.Name)
	message := "Record " + e.Name + " as the store has it"
	err := t.record(e, t.model(e.Name), note{author: t.Member.Name, message: message})
	e.Seed = e.Head
	t.put(e)
	t.audit(e.Name, "mend", lost+" was lost; now "+e.Head)
	return err
}

// step returns where an undo or a redo leads.
func (r *repository) step(e *Environment, op Op) (string, error) {
	if op == Undo && e.Head != e.Seed && r.previous(e.Head) != "" {
		return r.previous(e.Head), nil
	}
	for id := e.Tip; op == Redo && id != e.Head && id != ""; id = r.previous(id) {
		if r.previous(id) == e.Head {
			return id, nil
		}
	}
	return "", Conflict.errorf("%s has nothing to %s", e.Name, op)
}

func (r *repository) previous(id string) string {
	if parents := r.parents(id); parents != nil {
		return parents[0]
	}
	return ""
}

func (r *repository) parents(id string) (ids []string) {
	c := r.commit(id)
	if c == nil {
		return nil
	}
	for _, parent := range c.ParentHashes {
		ids = append(ids, parent.String())
	}
	return ids
}

// origins is the commits that a model was made from. Only the last paragraph is read: the others are a member's text.
func (r *repository) origins(id string) []string {
	ids := r.parents(id)
	message := r.message(id)
	trailers := message[max(0, strings.LastIndex(message, "\n\n")):]
	for line := range strings.SplitSeq(trailers, "\n") {
		if source, ok := strings.CutPrefix(line, sourceTrailer); ok {
			ids = append(ids, source)
		} else if kept, ok := strings.CutPrefix(line, keepsTrailer); ok {
			ids = without(ids, kept)
		}
	}
	return ids
}

func without(ids []string, unwanted string) []string {
	return slices.DeleteFunc(ids, func(id string) bool { return id == unwanted })
}

// reach includes the commits that it starts from.
func reach(next func(string) []string, from ...string) map[string]bool {
	return graph.Graph[string]{Deps: next}.Reach(from...)
}

// base returns the last commit that a target and a source have in common, or "". The source's tip counts too:
// if it has undone what the target took from it, that is a change of its own.
func (r *repository) base(target, source, tip string) string {
	theirs := reach(r.origins, source)
	maps.Copy(theirs, reach(r.parents, tip))
	ours := reach(r.origins, r.takenSince(target, theirs)...)

	var common, behind []string
	for _, id := range slices.Sorted(maps.Keys(theirs)) {
		if ours[id] && r.has(id) {
			common = append(common, id)
			behind = append(behind, r.origins(id)...)
		}
	}
	older := reach(r.origins, behind...)
	for _, id := range common {
		if !older[id] {
			return id
		}
	}
	return ""
}

// takenSince returns the commits that a target has taken in, back to the last one that is theirs.
// That one supersedes all that the target took from them before, even a later commit.
func (r *repository) takenSince(target string, theirs map[string]bool) (taken []string) {
	for id := target; id != ""; id = r.previous(id) {
		if theirs[id] {
			return append(taken, id)
		}
		sources := without(r.origins(id), r.previous(id))
		taken = append(taken, sources...)
		if slices.ContainsFunc(sources, func(source string) bool { return theirs[source] }) {
			break
		}
	}
	return taken
}
