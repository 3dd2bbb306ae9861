package feed

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// CompareVersions orders versions such as 3.10.0, 3.10.0_rc1-r1 and 3.10.0-r2, as cmp.Compare does numbers.
// A revision counts only if both have one, since a program's own version has none.
func CompareVersions(a, b string) int {
	x, y := parseVersion(a), parseVersion(b)
	order := cmp.Or(slices.Compare(x.release, y.release), cmp.Compare(x.stage, y.stage))
	if order != 0 || x.revision == nil || y.revision == nil {
		return order
	}
	return slices.Compare(x.revision, y.revision)
}

type version struct {
	release, revision []int
	// stage is that of a candidate, such as "rc1". A release has one that sorts after all those.
	stage string
}

func parseVersion(text string) version {
	text, revision, _ := strings.Cut(text, "-")
	release, stage, _ := strings.Cut(strings.ReplaceAll(text, "~", "_"), "_")
	return version{release: numbers(release), revision: numbers(revision), stage: cmp.Or(stage, "~")}
}

func numbers(text string) []int {
	var all []int
	for digits := range strings.FieldsFuncSeq(text, func(c rune) bool { return c < '0' || c > '9' }) {
		n, _ := strconv.Atoi(digits) // one that is too large becomes the largest
		all = append(all, n)
	}
	return all
}
