// Package sshkeys reads and edits the text of an authorized_keys file.
//
// It knows nothing of files. An edit keeps every other line byte for byte, so no
// key ever loses a restriction such as command="...".
package sshkeys

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
)

var types = []string{
	"ssh-rsa", "ssh-ed25519", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521",
	"sk-ssh-ed25519@openssh.com", "sk-ecdsa-sha2-nistp256@openssh.com",
}

// A Key is one line. Options and Comment may be empty.
type Key struct {
	Options, Type, Blob, Comment string
}

// ID depends on the key itself, not on its options or comment.
func (k Key) ID() string {
	sum := sha256.Sum256([]byte(k.Blob))
	return hex.EncodeToString(sum[:6])
}

// OptionsSum lets the options be compared without being shown. It is "" if there are none.
func (k Key) OptionsSum() string {
	if k.Options == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(k.Options))
	return hex.EncodeToString(sum[:])
}

func (k Key) line() string {
	return strings.TrimSpace(k.Options+" "+k.Type+" "+k.Blob+" "+k.Comment) + "\n"
}

// ParseKey reads one line, with or without its line end.
func ParseKey(line string) (k Key, ok bool) {
	line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
	isControl := func(c rune) bool { return unicode.IsControl(c) && c != '\t' }
	if strings.HasPrefix(line, "#") || strings.ContainsFunc(line, isControl) {
		return k, false
	}
	if k.Type, line = cutWord(line); !slices.Contains(types, k.Type) {
		k.Options = k.Type
		k.Type, line = cutWord(line)
	}
	k.Blob, k.Comment = cutWord(line)
	blob, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(k.Blob, "="))
	return k, slices.Contains(types, k.Type) && err == nil && len(blob) > 0
}

// Usable is stricter than ParseKey, to catch a key that was pasted badly: its blob
// must be whole and of its type, and its options must begin like one.
func (k Key) Usable() bool {
	blob, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(k.Blob, "="))
	var fields []string
	for len(blob) >= 4 && uint64(binary.BigEndian.Uint32(blob)) <= uint64(len(blob)-4) {
		end := 4 + binary.BigEndian.Uint32(blob)
		fields = append(fields, string(blob[4:end]))
		blob = blob[end:]
	}
	option, _, _ := strings.Cut(k.Options, ",")
	isOption := option == "" || option == "restrict" || option == "verify-required" ||
		strings.HasPrefix(option, "no-") || strings.Contains(option, `="`)
	return len(blob) == 0 && len(fields) >= 2 && fields[0] == k.Type && isOption
}

// cutWord ends a word at a blank outside double quotes.
func cutWord(text string) (word, rest string) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && strings.HasPrefix(text[i+1:], `"`):
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ' ' || c == '\t'):
			return text[:i], strings.TrimLeft(text[i:], " \t")
		}
	}
	return text, ""
}

// Parse returns a file's keys in order, each once. As for sshd, the first line counts.
func Parse(text string) []Key {
	var keys []Key
	for line := range strings.Lines(text) {
		if k, ok := ParseKey(line); ok && index(keys, k) < 0 {
			keys = append(keys, k)
		}
	}
	return keys
}

func index(keys []Key, k Key) int {
	return slices.IndexFunc(keys, func(other Key) bool { return other.Blob == k.Blob })
}

// Add appends a key.
func Add(text string, k Key) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + k.line()
}

// Remove drops every line whose key has an id.
func Remove(text, id string) string {
	return keep(text, func(line string) bool {
		k, ok := ParseKey(line)
		return !ok || k.ID() != id
	})
}

// Replace leaves only the file's comments and the given keys, each once. A key that
// is given without options keeps those that it has.
func Replace(text string, keys []Key) string {
	old := Parse(text)
	text = keep(text, func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") })
	for i, k := range keys {
		if was := index(old, k); was >= 0 && k.Options == "" {
			k.Options = old[was].Options
		}
		if index(keys, k) == i {
			text = Add(text, k)
		}
	}
	return text
}

func keep(text string, wanted func(line string) bool) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if wanted(line) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
