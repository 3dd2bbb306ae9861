package env

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	gitobject "github.com/go-git/go-git/v5/plumbing/object"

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
func (t *txn) record(e *Environment, m model, n note) (err error) {
	var parents []string
	lines := []string{n.message, "", "Environment: " + e.Name}
	add := func(id string) bool {
		fresh := t.repo.has(id) && !slices.Contains(parents, id)
		if fresh {
			parents = append(parents, id)
		}
		return fresh
	}
	if add(e.Head); n.adopt {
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
	e.Head, err = t.repo.write(m.tree(), n.author, t.Member.Name, strings.Join(lines, "\n")+"\n", parents)
	e.Tip = e.Head
	t.move(e)
	return err
}

func (t *txn) move(e *Environment) {
	if t.put(e); !slices.Contains(t.moved, e.Name) {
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
	err := t.record(e, t.model(e.Name), note{author: t.Member.Name, message: "Record " + e.Name + " as the store has it"})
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
	for _, parent := range cmp.Or(r.commit(id), new(gitobject.Commit)).ParentHashes {
		ids = append(ids, parent.String())
	}
	return ids
}

// origins is the commits that a model was made from. Only the last paragraph is read: the others are a member's text.
func (r *repository) origins(id string) []string {
	ids, message := r.parents(id), cmp.Or(r.commit(id), new(gitobject.Commit)).Message
	for line := range strings.SplitSeq(message[max(0, strings.LastIndex(message, "\n\n")):], "\n") {
		if source, ok := strings.CutPrefix(line, sourceTrailer); ok {
			ids = append(ids, source)
		} else if kept, ok := strings.CutPrefix(line, keepsTrailer); ok {
			ids = slices.DeleteFunc(ids, func(id string) bool { return id == kept })
		}
	}
	return ids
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
	// What the target last took from the source supersedes all that it took before, even a later commit.
	var taken []string
	for id := target; id != "" && !slices.ContainsFunc(taken, func(id string) bool { return theirs[id] }); id = r.previous(id) {
		if theirs[id] {
			taken = append(taken, id)
		} else {
			taken = append(taken, slices.DeleteFunc(r.origins(id), func(other string) bool { return other == r.previous(id) })...)
		}
	}
	ours := reach(r.origins, taken...)
	var common, behind []string
	for _, id := range slices.Sorted(maps.Keys(theirs)) {
		if ours[id] && r.has(id) {
			common, behind = append(common, id), append(behind, r.origins(id)...)
		}
	}
	older := reach(r.origins, behind...)
	return cmp.Or(slices.DeleteFunc(common, func(id string) bool { return older[id] })...)
}
