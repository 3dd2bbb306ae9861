package graph

import (
	"context"
	"errors"
	"slices"
	"time"
)

// levelWait is how long a deeper level waits for the stragglers of the one before.
// Callers pay for each time that results of one level reach the next.
const levelWait = 50 * time.Millisecond

// A Pace says how a graph is walked.
type Pace struct {
	Parallel int
	// KeepGoing lets a failure stop only the nodes that depend on it.
	KeepGoing bool
}

type result struct {
	node int
	err  error
}

// Walk runs each node after its dependencies, shallow ones first. After a failure, or once
// ctx ends, it starts no more, and waits for those that run. It returns those that never ran.
func (g Graph[N]) Walk(ctx context.Context, pace Pace, run func(N) error) (skipped []N, err error) {
	s := newSchedule(g.indexed())
	results, ran := make(chan result), make([]bool, len(g.Nodes))
	var failures []error
	var patience <-chan time.Time
	for running, level := 0, 0; ; {
		next, depth := s.peek()
		open := next >= 0 && running < max(pace.Parallel, 1) && ctx.Err() == nil && (failures == nil || pace.KeepGoing)
		switch {
		case open && (depth <= level || running == 0):
			s.pop(depth)
			running++
			ran[next] = true
			level, patience = max(level, depth), nil
			go func() { results <- result{next, run(g.Nodes[next])} }()
			continue
		case running == 0:
			for i, n := range g.Nodes {
				if !ran[i] {
					skipped = append(skipped, n)
				}
			}
			if skipped != nil && ctx.Err() != nil {
				failures = append(failures, context.Cause(ctx))
			}
			return skipped, errors.Join(failures...)
		case open && patience == nil:
			patience = time.After(levelWait)
		}
		select {
		case <-patience:
			level, patience = max(level, depth), nil
		case r := <-results:
			running--
			if r.err != nil {
				failures = append(failures, r.err)
			} else {
				s.finish(r.node)
			}
		}
	}
}

// A schedule keeps the nodes that are ready, by depth.
type schedule struct {
	dependents     [][]int
	waiting, depth []int
	ready          [][]int
}

func newSchedule(deps [][]int) *schedule {
	s := &schedule{
		dependents: make([][]int, len(deps)),
		waiting:    make([]int, len(deps)),
		depth:      make([]int, len(deps)),
		ready:      [][]int{nil},
	}
	for i, list := range deps {
		for _, dep := range list {
			s.dependents[dep] = append(s.dependents[dep], i)
		}
		s.waiting[i] = len(list)
		if len(list) == 0 {
			s.ready[0] = append(s.ready[0], i)
		}
	}
	return s
}

// peek returns -1 if no node is ready.
func (s *schedule) peek() (node, depth int) {
	if depth = slices.IndexFunc(s.ready, func(level []int) bool { return len(level) > 0 }); depth < 0 {
		return -1, 0
	}
	return s.ready[depth][0], depth
}

func (s *schedule) pop(depth int) { s.ready[depth] = s.ready[depth][1:] }

func (s *schedule) finish(node int) {
	for _, i := range s.dependents[node] {
		s.depth[i] = max(s.depth[i], s.depth[node]+1)
		s.waiting[i]--
		if s.waiting[i] == 0 {
			for len(s.ready) <= s.depth[i] {
				s.ready = append(s.ready, nil)
			}
			s.ready[s.depth[i]] = append(s.ready[s.depth[i]], i)
		}
	}
}
