package uci

import (
	"fmt"
	"strings"
)

// ValidName reports whether s can name a section or an option.
func ValidName(s string) bool { return madeOf(s, isNameByte) }

// ValidPackage reports whether s can name a package.
func ValidPackage(s string) bool {
	return madeOf(s, func(c byte) bool { return isNameByte(c) || c == '-' })
}

// ValidType reports whether s is a section type that is safe to write. "uci commit"
// does not quote a type, so it would break the file over any other.
func ValidType(s string) bool { return readableType(s) && !strings.ContainsAny(s, `#;'"\`) }

// LooksAnonymous reports whether name has the shape of an id that libuci makes.
// A section given such a name can merge with a neighbour when positions shift.
func LooksAnonymous(name string) bool {
	digits, ok := strings.CutPrefix(name, "cfg")
	return ok && len(digits) >= 6 && strings.Trim(digits, "0123456789abcdef") == ""
}

func readableType(s string) bool {
	return madeOf(s, func(c byte) bool { return c > ' ' && c <= '~' })
}

func isNameByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func madeOf(s string, allowed func(byte) bool) bool {
	for i := range len(s) {
		if !allowed(s[i]) {
			return false
		}
	}
	return s != ""
}

// anonymousID is the id of the section at index among all sections.
func anonymousID(index int, typ string) string {
	hash := uint16(5381)
	for i := range len(typ) {
		hash = hash*33 + uint16(typ[i])
	}
	return fmt.Sprintf("cfg%02x%04x", index+1, hash)
}
