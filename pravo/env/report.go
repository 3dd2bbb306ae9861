package env

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"reflect"
	"slices"
	"time"
)

// A Report says what a change does to a model, by the paths of its objects.
type Report struct {
	Added     []string `json:"added"`
	Changed   []string `json:"changed"`
	Removed   []string `json:"removed"`
	Unchanged []string `json:"unchanged"`
	// Conflicts is the objects that both sides have changed, to different values, since Base. The source wins.
	Conflicts []string `json:"conflicts"`
	// Kept is the objects in which the target still differs from the source, after a merge.
	Kept []string `json:"kept"`
	Base *string  `json:"base"`
	Note string   `json:"note,omitempty"`
	// Diffs has lines that begin with +, - or a space, for all but the unchanged.
	Diffs map[string]string `json:"diffs"`
}

func (r Report) empty() bool { return len(r.Diffs) == 0 }

func compare(was, next tree) Report {
	// An empty list is [] in JSON, and not null.
	r := Report{
		Added:     []string{},
		Changed:   []string{},
		Removed:   []string{},
		Unchanged: []string{},
		Conflicts: []string{},
		Diffs:     map[string]string{},
	}
	diffs := differ{deadline: time.Now().Add(diffWait)}
	all := maps.Clone(was)
	maps.Copy(all, next)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		before, had := was[name]
		after, has := next[name]
		switch {
		case !had:
			r.Added = append(r.Added, name)
		case !has:
			r.Removed = append(r.Removed, name)
		case !bytes.Equal(before, after):
			r.Changed = append(r.Changed, name)
		default:
			r.Unchanged = append(r.Unchanged, name)
			continue
		}
		r.Diffs[name] = diffs.of(before, after)
	}
	return r
}

// same leaves out the diffs, which follow from the rest and from the commits.
func (r Report) same(other Report) bool {
	r.Diffs, other.Diffs = nil, nil
	return reflect.DeepEqual(r, other)
}

// pathsWhere looks at the objects of both models. One that has moved has its path in the second.
func pathsWhere(first, second model, holds func(identity) bool) []string {
	all, paths := maps.Clone(first), []string{}
	maps.Copy(all, second)
	for id, o := range all {
		if holds(id) {
			paths = append(paths, o.Path)
		}
	}
	slices.Sort(paths)
	return paths
}

// merge takes what the source has changed since the base, which may be empty, and leaves the target the rest.
func merge(target, source, base model, deletes bool) model {
	merged := maps.Clone(target)
	if deletes {
		maps.DeleteFunc(merged, func(id identity, _ *object) bool { return source[id] == nil })
	}
	for id, o := range source {
		if !o.same(base[id]) {
			merged[id] = o
		}
	}
	// A resource follows its layer, which may have moved. Without its layer it would fall to the one above.
	for id, o := range merged {
		if id.kind == kindResource {
			layer := identity{kindLayer, o.Layer}
			merged[layer] = cmp.Or(merged[layer], source[layer], target[layer])
			merged[id] = &object{path.Join(path.Dir(merged[layer].Path), path.Base(o.Path)), o.Layer, o.Data}
		}
	}
	return merged
}
