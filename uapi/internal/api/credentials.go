package api

import "strings"

// withoutCredentials masks the user, password and query of each URL in a text. It does without regexp, for which
// the daemon has no room.
func withoutCredentials(text string) string {
	var masked strings.Builder
	for text != "" {
		if n := credentialsLength(text); n > 0 {
			masked.WriteString("[secret]")
			text = text[n:]
			continue
		}
		masked.WriteByte(text[0])
		text = text[1:]
	}
	return masked.String()
}

// credentialsLength is that of the "://user:password@" or "?query" with which text begins, or 0.
func credentialsLength(text string) int {
	const space = "\t\n\f\r "
	if rest, ok := strings.CutPrefix(text, "://"); ok {
		if at := strings.LastIndexByte(upToAny(rest, "/"+space), '@'); at >= 0 {
			return len("://") + at + 1
		}
	}
	if rest, ok := strings.CutPrefix(text, "?"); ok {
		if query := upToAny(rest, space); query != "" {
			return len("?") + len(query)
		}
	}
	return 0
}

func upToAny(text, chars string) string {
	if i := strings.IndexAny(text, chars); i >= 0 {
		return text[:i]
	}
	return text
}
