package revert

import (
	"slices"
	"strings"
)

// LineDiff returns the lines that only before has, and those that only after has.
func LineDiff(before, after string) (removed, added []string) {
	old, next := split(before), split(after)
	return lacking(old, next), lacking(next, old)
}

// Lines is Package for a file in which each line stands for itself, as a key or a cron job does.
// Its conflicts are the added lines that have been changed or removed since.
func Lines(before, after, now string) (next string, conflicts []string) {
	if now == after {
		return before, nil
	}
	removed, added := LineDiff(before, after)
	current := split(now)
	missing := lacking(removed, current)
	if conflicts = lacking(added, current); len(conflicts) > 0 {
		return now, conflicts
	}
	var lines []string
	for _, line := range current {
		if !slices.Contains(added, line) {
			lines = append(lines, line)
			continue
		}
		lines = append(lines, missing...)
		missing = nil
	}
	for _, line := range append(lines, missing...) {
		next += line + "\n"
	}
	return next, nil
}

func split(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func lacking(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
