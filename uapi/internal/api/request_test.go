package api

import (
	"testing"

	"github.com/oklog/ulid/v2"
)

func TestULIDIsWhatTheLibraryReads(t *testing.T) {
	before := ulid.Now()
	first, second := ulid.MustParseStrict(newULID()), ulid.MustParseStrict(newULID())
	if at := first.Time(); at < before || at > ulid.Now() {
		t.Errorf("%v has the time %d, and was made after %d", first, at, before)
	}
	if string(first.Entropy()) == string(second.Entropy()) {
		t.Errorf("%v and %v have the same random part", first, second)
	}
}
