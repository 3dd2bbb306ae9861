// Package graph orders and walks nodes that depend on each other. It does not know what they are.
package graph

import "slices"

// A Graph is its nodes, in the order in which they were declared. Deps may name
// other nodes too, which count as done.
type Graph[N comparable] struct {
	Nodes []N
	Deps  func(N) []N
}

// indexed returns each node's dependencies as positions.
func (g Graph[N]) indexed() [][]int {
	at := make(map[N]int, len(g.Nodes))
	for i, n := range g.Nodes {
		at[n] = i
	}
	deps := make([][]int, len(g.Nodes))
	for i, n := range g.Nodes {
		for _, dep := range g.Deps(n) {
			if j, ok := at[dep]; ok {
				deps[i] = append(deps[i], j)
			}
		}
	}
	return deps
}

// Cycle returns the members of one loop, without the nodes that only lead to it, or nil.
func (g Graph[N]) Cycle() (members []N) {
	deps, done := g.indexed(), make([]bool, len(g.Nodes))
	var trail []int
	var visit func(i int) bool
	visit = func(i int) bool {
		if done[i] {
			return false
		}
		if start := slices.Index(trail, i); start >= 0 {
			for _, member := range trail[start:] {
				members = append(members, g.Nodes[member])
			}
			return true
		}
		trail = append(trail, i)
		found := slices.ContainsFunc(deps[i], visit)
		trail = trail[:len(trail)-1]
		done[i] = true
		return found
	}
	for i := range deps {
		if visit(i) {
			break
		}
	}
	return members
}

// Reversed returns the graph in which each node waits for those that depend on it.
func (g Graph[N]) Reversed() Graph[N] {
	dependents := map[N][]N{}
	for _, n := range g.Nodes {
		for _, dep := range g.Deps(n) {
			dependents[dep] = append(dependents[dep], n)
		}
	}
	return Graph[N]{g.Nodes, func(n N) []N { return dependents[n] }}
}

// Reach returns the given nodes and all that they depend on, however indirectly.
func (g Graph[N]) Reach(from ...N) map[N]bool {
	reached := map[N]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !reached[n] {
			reached[n] = true
			queue = append(queue, g.Deps(n)...)
		}
	}
	return reached
}

// Only returns the part of the graph that the given nodes need.
func (g Graph[N]) Only(wanted ...N) Graph[N] {
	reached := g.Reach(wanted...)
	return Graph[N]{slices.DeleteFunc(slices.Clone(g.Nodes), func(n N) bool { return !reached[n] }), g.Deps}
}
