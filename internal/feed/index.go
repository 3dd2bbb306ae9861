package feed

import (
	"fmt"
	"strconv"
	"strings"
)

// An index is the list of one architecture's packages, whose signature has been checked.
type index struct {
	dir       string
	file, key File
	entries   []entry
	// matches reports whether a package has the sum of an entry.
	matches func(data []byte, sum string) bool
}

type entry struct {
	name, version, arch, file, sum string
	installedSize                  int64
}

func (x *index) find(name, arch string) (entry, error) {
	var found []entry
	for _, e := range x.entries {
		if e.name == name && e.arch == arch {
			found = append(found, e)
		}
	}
	if len(found) != 1 {
		return entry{}, fmt.Errorf(`the index in %s lists %s for %s %d times, and "make feed" lists it once`,
			x.dir, name, arch, len(found))
	}
	e := found[0]
	if !plainName.MatchString(e.version) || !plainName.MatchString(e.file) || e.installedSize == 0 {
		return entry{}, fmt.Errorf("the index in %s gives %s no usable version, file or size", x.dir, name)
	}
	return e, nil
}

// A record is a paragraph of "KEY:VALUE" lines, as the indexes of both managers have them.
type record map[string]string

func records(text []byte) []record {
	var all []record
	for paragraph := range strings.SplitSeq(string(text), "\n\n") {
		r := record{}
		for line := range strings.Lines(paragraph) {
			key, value, _ := strings.Cut(line, ":")
			r[key] = strings.TrimSpace(value)
		}
		all = append(all, r)
	}
	return all
}

// size returns 0 for what is none.
func (r record) size(key string) int64 {
	n, err := strconv.ParseUint(r[key], 10, 31)
	if err != nil {
		return 0
	}
	return int64(n)
}
