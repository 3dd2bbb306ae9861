package model

import "go.yaml.in/yaml/v3"

// The size of a file says little of what it costs to read: two bytes of a list become a node of 150, and an alias
// repeats all that its anchor holds.
const (
	maxNesting = 32
	// maxMarks bounds the nodes of a file before the parser makes them. 8 MiB of ordinary documents have fewer.
	maxMarks = 1_000_000
	// maxAliased bounds the bytes that the aliases of a whole tree expand to. A node counts nodeCost, and its text.
	maxAliased = 32 << 20
	nodeCost   = 16
)

// countMarks counts the punctuation that can begin a node. It does not parse, so it counts that in text too.
func countMarks(data []byte) int {
	marks := 0
	for i, c := range data {
		switch c {
		case ',', ':', '[', '{', '?':
			marks++
		case '-':
			// Inside a word, as in br-lan, it begins nothing.
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] > '~' {
				marks++
			}
		}
	}
	return marks
}

// admits charges for a node that is about to be expanded. After its first refusal, it refuses the rest of the file.
func (f *yamlFile) admits(n *yaml.Node, depth int, viaAlias bool) bool {
	if f.overLimit {
		return false
	}
	if viaAlias {
		f.aliased += nodeCost + len(n.Value)
	}
	switch {
	case depth > maxNesting:
		f.fail(n, "it nests deeper than %d", maxNesting)
	case viaAlias && f.aliased > maxAliased:
		f.fail(n, "the aliases of all files together expand to more than %d MiB", maxAliased>>20)
	default:
		return true
	}
	f.overLimit = true
	return false
}
