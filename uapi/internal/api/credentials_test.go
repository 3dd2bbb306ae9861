package api

import (
	"regexp"
	"testing"
)

func TestWithoutCredentials(t *testing.T) {
	credentials := regexp.MustCompile(`://[^/\s]*@|\?\S+`)
	var try func(text string, more int)
	try = func(text string, more int) {
		if got, want := withoutCredentials(text), credentials.ReplaceAllString(text, "[secret]"); got != want {
			t.Fatalf("%q became %q, want %q", text, got, want)
		}
		if more == 0 {
			return
		}
		for _, piece := range []string{"://", "/", "@", "?", " ", "\n", "a", "é", "\xff"} {
			try(text+piece, more-1)
		}
	}
	try("", 5)
}
