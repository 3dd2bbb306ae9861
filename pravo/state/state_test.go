package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that says %q", err, text)
	}
}

func open(t *testing.T, b Backend) *State {
	t.Helper()
	s, err := Open(t.Context(), b, "local", "here")
	must(t, err)
	return s
}

func record(addr, id string) *Record {
	attributes := json.RawMessage(fmt.Sprintf(`{"id":%q}`, id))
	return &Record{Addr: addr, Type: "thing", Provider: "acme/fake", Object: Object{Attributes: attributes}}
}

func begin() *Txn { return Origin{Command: "test"}.Begin("apply") }

func TestEachAddressHasItsOwnSafeKey(t *testing.T) {
	long := strings.Repeat("x", 300)
	seen := map[string]bool{}
	for _, addr := range []string{"a", "a[0]", "a%005B0%005D", `a["b/c"]`, "..", "../a", "é", "😀", long, long + "y"} {
		key := recordKey(addr)
		folder, name := path.Split(key)
		if seen[key] || folder != "resources/" || name[0] == '.' || len(name) > 255 {
			t.Errorf("%q has the key %q", addr, key)
		}
		seen[key] = true
	}
}

func TestDamagedRecordsAreRefused(t *testing.T) {
	for name, data := range map[string][]byte{
		"empty":           {},
		"cut short":       encode(record("a", "1"))[:40],
		"no attributes":   []byte(`{"addr": "a", "type": "thing", "provider": "acme/fake"}`),
		"another address": encode(record("b", "1")),
	} {
		s := open(t, NewDirectory(t.TempDir()))
		_, err := s.Backend.Put(t.Context(), recordKey("a"), data)
		must(t, err)
		_, err = s.Records(t.Context())
		if _, damaged := errors.AsType[*DamageError](err); !damaged {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	b := NewDirectory(t.TempDir())
	_, err := b.Put(t.Context(), metaKey, encode(Meta{Format: Format + 1}))
	must(t, err)
	_, err = Open(t.Context(), b, "local", "here")
	wantError(t, err, "upgrade pravo")
}

func TestARefreshLosesToAWriteSinceItsRead(t *testing.T) {
	ctx, s := t.Context(), open(t, NewDirectory(t.TempDir()))
	must(t, s.Save(ctx, record("a", "1")))
	read, err := s.Record(ctx, "a")
	must(t, err)
	must(t, s.Save(ctx, record("a", "2")))
	if err := s.SaveRefreshed(ctx, read); !errors.Is(err, ErrConflict) {
		t.Fatalf("got %v, want a conflict", err)
	}
}

func TestPushMovesAStateAndRefusesToLoseAWrite(t *testing.T) {
	ctx := t.Context()
	from, to := open(t, NewDirectory(t.TempDir())), open(t, NewDirectory(t.TempDir()))
	must(t, from.Replace(ctx, begin(), "create", nil, record("a", "1")))
	dump, err := from.Pull(ctx)
	must(t, err)
	must(t, to.Push(ctx, begin(), dump, false))
	moved, err := to.Record(ctx, "a")
	must(t, err)
	if moved == nil || to.Meta().Lineage != from.Meta().Lineage {
		t.Fatalf("got the record %v under %v", moved, to.Meta())
	}
	must(t, to.Replace(ctx, begin(), "create", nil, record("b", "2")))
	wantError(t, to.Push(ctx, begin(), dump, false), "--force")
}
