package checkout

import (
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

const (
	// abbreviated is the length of the ids that Recent gives.
	abbreviated = 12
	recent      = 50
	// maxWalk bounds the commits that are looked at from one.
	maxWalk = 20_000
)

// A History tells how other commits are related to one. It is safe for concurrent use.
type History struct {
	commit *Commit
	// own is the commit and its ancestors, nearest first.
	own func() []string
	// These have the answers so far, as most routers have the same revision.
	contains, precedes sync.Map
}

// History reads nothing until it is asked.
func (c *Commit) History() *History {
	return &History{commit: c, own: sync.OnceValue(func() []string { return c.walk(c.ID) })}
}

// walk returns a commit and its ancestors, abbreviated, as far as the clone has them.
func (c *Commit) walk(from string) (ids []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	queue := []plumbing.Hash{plumbing.NewHash(from)}
	seen := map[plumbing.Hash]bool{}
	for ; len(queue) > 0 && len(ids) < maxWalk; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		ids = append(ids, queue[0].String()[:abbreviated])
		if commit, err := object.GetCommit(c.storage, queue[0]); err == nil {
			queue = append(queue, commit.ParentHashes...)
		}
	}
	return ids
}

// Recent returns the nearest ancestors, abbreviated.
func (h *History) Recent() []string {
	own := h.own()
	return own[1:min(len(own), 1+recent)]
}

// Contains reports whether a commit, perhaps abbreviated, is this one or an ancestor.
func (h *History) Contains(id string) bool {
	return remembered(&h.contains, id, func() bool { return among(h.own(), id) })
}

// Precedes reports whether the clone has another commit of that id, which descends from this one.
func (h *History) Precedes(id string) bool {
	return remembered(&h.precedes, id, func() bool {
		return !h.Contains(id) && among(h.commit.walk(id), h.commit.ID)
	})
}

func among(ids []string, id string) bool {
	return slices.Contains(ids, id[:min(len(id), abbreviated)])
}

func remembered(answers *sync.Map, id string, find func() bool) bool {
	answer, _ := answers.LoadOrStore(id, sync.OnceValue(find))
	return answer.(func() bool)()
}
