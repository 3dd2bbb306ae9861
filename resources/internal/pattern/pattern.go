// Package pattern matches values against the catalogue's regular expressions. It stands in for regexp, which with
// its Unicode tables is too large for the daemon, and it must never be given an expression that a client wrote.
//
// It knows this much of regexp's syntax, in ASCII, and means the same by it:
//
//	x|y  (x)  x*  x+  x?  x{n}  x{n,m}  .  [a-z]  [^a-z]  \d  \s  \S  \w  \t  \n  \x60  \ before punctuation
package pattern

// A Pattern is a nondeterministic automaton, so a match takes time in proportion to the value's length.
type Pattern struct {
	states []state
	start  int
}

// A state reads one of chars and goes to next. If it is a fork, it reads nothing and goes to both next and other.
type state struct {
	chars       class
	fork        bool
	next, other int
}

// accept is the state in which a match ends. It reads nothing.
const accept = 0

// MustCompile panics if the expression is malformed or has syntax that this package does not know.
func MustCompile(expression string) *Pattern {
	p := &Pattern{states: []state{accept: {}}}
	in := parser{Pattern: p, expression: expression, rest: expression}
	whole := in.choice()
	if in.rest != "" {
		in.fail()
	}
	p.start = whole(accept)
	return p
}

// Match reports whether the whole value matches.
func (p *Pattern) Match(value string) bool {
	// reachedAt holds the last step at which each state was reached.
	reachedAt := make([]int, len(p.states))
	step := 1
	current := p.reach(nil, p.start, reachedAt, step)
	var next []int
	for _, c := range value {
		step++
		for _, i := range current {
			if s := &p.states[i]; s.chars.has(c) {
				next = p.reach(next, s.next, reachedAt, step)
			}
		}
		if len(next) == 0 {
			return false
		}
		current, next = next, current[:0]
	}
	return reachedAt[accept] == step
}

// reach appends state i to list, or for a fork the states that it leads to, unless this step has been there.
func (p *Pattern) reach(list []int, i int, reachedAt []int, step int) []int {
	if reachedAt[i] == step {
		return list
	}
	reachedAt[i] = step
	s := &p.states[i]
	if !s.fork {
		return append(list, i)
	}
	list = p.reach(list, s.next, reachedAt, step)
	return p.reach(list, s.other, reachedAt, step)
}

func (p *Pattern) add(s state) int {
	p.states = append(p.states, s)
	return len(p.states) - 1
}

func (p *Pattern) addFork(next, other int) int {
	return p.add(state{fork: true, next: next, other: other})
}
