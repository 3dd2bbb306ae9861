package flash

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A Cut is one thing that a power cut may leave.
type Cut struct {
	// When says at which step the power went, and what had reached the medium.
	When  string
	Image Image
}

// A change is not synced yet: a file's content, or one of a directory's unsynced entries.
type change struct {
	inode *inode
	index int
}

func (c change) String() string {
	if !c.inode.isDir() {
		return "the content of " + c.inode.path
	}
	return fmt.Sprintf("the change to %v in %s", slices.Sorted(maps.Keys(c.inode.unsynced[c.index])), c.inode.path)
}

type fate string

const (
	lost fate = "lost"
	kept fate = "kept"
	torn fate = "torn"
)

// cuts returns the images in which all changes share a fate, or all but one do.
// That is every combination of up to three changes, and grows slowly beyond.
func (n *inode) cuts(when string) []Cut {
	var cuts []Cut
	changes := n.changes()
	for _, rest := range []fate{lost, kept} {
		cuts = append(cuts, Cut{fmt.Sprintf("%s, all unsynced changes %s", when, rest), n.image(func(change) fate { return rest })})
		if len(changes) == 0 {
			break
		}
		for _, odd := range changes {
			for _, own := range []fate{lost, kept, torn} {
				if own == rest || own == torn && odd.inode.isDir() {
					continue
				}
				image := n.image(func(c change) fate {
					if c == odd {
						return own
					}
					return rest
				})
				cuts = append(cuts, Cut{fmt.Sprintf("%s, %s %s and the rest %s", when, odd, own, rest), image})
			}
		}
	}
	return cuts
}

// changes leaves out those to inodes that no cut can leave with a name.
func (n *inode) changes() []change {
	var all []change
	seen := map[*inode]bool{nil: true}
	for queue := []*inode{n}; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if seen[n] {
			continue
		}
		seen[n] = true
		if n.live.data != n.synced.data || n.live.mode != n.synced.mode {
			all = append(all, change{inode: n})
		}
		queue = slices.AppendSeq(queue, maps.Values(n.synced.names))
		for i, changed := range n.unsynced {
			all = append(all, change{n, i})
			queue = slices.AppendSeq(queue, maps.Values(changed))
		}
	}
	slices.SortStableFunc(all, func(a, b change) int { return cmp.Compare(a.inode.number, b.inode.number) })
	return all
}

func (n *inode) image(fateOf func(change) fate) Image {
	image := Image{}
	var add func(dir string, within names)
	add = func(dir string, within names) {
		for name, child := range within {
			s := child.after(fateOf)
			image[dir+"/"+name] = File{Mode: s.fileMode(), Data: s.data, Inode: child.number}
			add(dir+"/"+name, s.names)
		}
	}
	add("", n.after(fateOf).names)
	return image
}

// after is what a cut leaves of one inode.
func (n *inode) after(fateOf func(change) fate) state {
	s := n.synced
	if len(n.unsynced) > 0 {
		s.names = maps.Clone(s.names)
	}
	for i, changed := range n.unsynced {
		if fateOf(change{n, i}) == kept {
			s.names.apply(changed)
		}
	}
	if fate := fateOf(change{inode: n}); !n.isDir() && fate != lost {
		s = n.live
		if fate == torn {
			s.data = s.data[:len(s.data)/2]
		}
	}
	return s
}
