package model

import (
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// longestMisspelt bounds the work of a suggestion, which grows with the word.
const longestMisspelt = 256

// Suggest returns the end of a fault that names what a misspelt word most likely means, or "".
func Suggest(word string, candidates []string) string {
	if len(word) > longestMisspelt {
		return ""
	}
	best, least := "", min(3, len(word)/2+1)
	for _, c := range slices.Sorted(slices.Values(candidates)) {
		distance := levenshtein.Distance(strings.ToLower(word), strings.ToLower(c), nil)
		lacksHolder := strings.HasSuffix(c, "."+word)
		if distance < least || lacksHolder && least > 0 {
			best, least = c, min(distance, least-1)
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
