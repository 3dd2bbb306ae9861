package fw4

import (
	"iter"
	"slices"
	"strings"
)

// tokenize splits nftables text into words, quoted strings, "{", "}" and ";", which
// also stands for the end of a line. Comments go, and so do commas and colons.
func tokenize(text string) (tokens []string) {
	for text != "" {
		length := 1
		switch text[0] {
		case ' ', '\t', '\r', ',', ':':
		case '\\':
			if strings.HasPrefix(text, "\\\n") {
				length = 2
			}
		case '#':
			length = lengthUntil(text, "\n")
		case '\n', ';':
			tokens = append(tokens, ";")
		case '{', '}':
			tokens = append(tokens, text[:1])
		case '"':
			length = min(lengthUntil(text[1:], `"`)+2, len(text))
			tokens = append(tokens, text[:length])
		default:
			length = lengthUntil(text, " \t\r,:\\#\n;{}\"")
			tokens = append(tokens, text[:length])
		}
		text = text[length:]
	}
	return tokens
}

func lengthUntil(text, ends string) int {
	if i := strings.IndexAny(text, ends); i >= 0 {
		return i
	}
	return len(text)
}

func depthChange(token string) int {
	switch token {
	case "{":
		return 1
	case "}":
		return -1
	}
	return 0
}

// contained is false of text that closes the block around it or brings in another file.
// Either can put rules anywhere.
func contained(tokens []string) bool {
	depth := 0
	for _, token := range tokens {
		depth += depthChange(token)
		if depth < 0 {
			return false
		}
	}
	return depth == 0 && !slices.Contains(tokens, "include")
}

// statements yields those of contained text, each with the blocks in it. None is empty.
func statements(tokens []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var start, depth int
		for i := 0; i <= len(tokens); i++ {
			if i < len(tokens) && (tokens[i] != ";" || depth > 0) {
				depth += depthChange(tokens[i])
				continue
			}
			if i > start && !yield(tokens[start:i]) {
				return
			}
			start = i + 1
		}
	}
}

func isEmpty(tokens []string) bool {
	return !slices.ContainsFunc(tokens, func(token string) bool { return token != ";" })
}

// after returns the token that follows a word, or "".
func after(tokens []string, word string) string {
	if i := slices.Index(tokens, word); i >= 0 && i+1 < len(tokens) {
		return tokens[i+1]
	}
	return ""
}
