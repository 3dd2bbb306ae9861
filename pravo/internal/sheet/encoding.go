package sheet

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

const saveAgain = `save it as "CSV UTF-8"`

// decode returns text whose lines end in a line feed. It guesses no encoding, since a wrong guess would be stored.
func decode(data []byte) (string, error) {
	text := string(data)
	begins := func(prefix string) bool { return strings.HasPrefix(text, prefix) }
	switch {
	case len(text) > MaxSize:
		return "", fmt.Errorf("it is larger than %d MiB", MaxSize>>20)
	case begins("PK\x03\x04"), begins("\xd0\xcf\x11\xe0"):
		return "", errors.New("it is a workbook, and not text; " + saveAgain)
	case begins("\xff\xfe"), begins("\xfe\xff"):
		return "", errors.New("it is UTF-16; " + saveAgain)
	case strings.Contains(text, "\x00"):
		return "", errors.New("it has zero bytes, so it is UTF-16 or not text; " + saveAgain)
	}
	text = strings.TrimPrefix(text, "\ufeff")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return "", fmt.Errorf("line %d is not UTF-8; %s", i+1, saveAgain)
		}
	}
	return text, nil
}
