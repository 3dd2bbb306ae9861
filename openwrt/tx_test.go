package openwrt

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
)

// commitBoth changes packages a and b, and leaves the transaction open.
func commitBoth(t *testing.T, check func() error) (Root, *Tx, error) {
	t.Helper()
	r := newRoot(t, "/etc/config/a", "old a", "/etc/config/b", "old b")
	if os.Geteuid() == 0 {
		must(t, os.Chown(r.Path("/etc/config/a"), 12, 34))
	}
	hold, err := r.Lock(t.Context(), "b", "a")
	must(t, err)
	defer hold.Release()
	tx := hold.Begin()
	for _, pkg := range []string{"a", "b"} {
		_, err := tx.Read(t.Context(), pkg)
		must(t, err)
	}
	return r, tx, tx.Commit(map[string][]byte{"a": []byte("new a"), "b": []byte("new b")}, Reloads{}, check)
}

func settle(t *testing.T, r Root, pkg string) {
	t.Helper()
	hold, err := r.Lock(t.Context(), pkg)
	must(t, err)
	hold.Release()
	if left, _ := r.List(journalDir); len(left) > 0 {
		t.Errorf("the journal still holds %v", left)
	}
}

func TestEndedTransactionStandsWithModeAndOwner(t *testing.T) {
	r, tx, err := commitBoth(t, nil)
	must(t, errors.Join(err, tx.End()))
	settle(t, r, "a")
	wantContent(t, r, "/etc/config/b", "new b")
	f, err := r.ReadFile("/etc/config/a")
	if err != nil || f.Access != tx.old["a"].Access || f.Mode != 0o640 {
		t.Errorf("got %+v, %v; want %+v", f, err, tx.old["a"].Access)
	}
}

func TestLockingOnePackageUndoesTheWholeTransaction(t *testing.T) {
	r, _, err := commitBoth(t, nil)
	must(t, err)
	settle(t, r, "b")
	wantContent(t, r, "/etc/config/a", "old a")
	wantContent(t, r, "/etc/config/b", "old b")
}

func TestUndoLeavesANewerWriteAlone(t *testing.T) {
	r, _, err := commitBoth(t, nil)
	must(t, errors.Join(err, os.WriteFile(r.Path("/etc/config/a"), []byte("theirs"), 0)))
	settle(t, r, "a")
	wantContent(t, r, "/etc/config/a", "theirs")
	wantContent(t, r, "/etc/config/b", "old b")
}

func TestCheckRunsBeforeEachRename(t *testing.T) {
	refused := errors.New("refused")
	calls := 0
	r, tx, err := commitBoth(t, func() error {
		calls++
		if calls == 2 {
			return refused
		}
		return nil
	})
	if !errors.Is(err, refused) {
		t.Fatalf("got %v", err)
	}
	wantContent(t, r, "/etc/config/a", "new a")
	wantContent(t, r, "/etc/config/b", "old b")
	must(t, errors.Join(tx.Undo(), tx.End()))
	wantContent(t, r, "/etc/config/a", "old a")
	if names, _ := r.List(ConfigDir); !slices.Equal(names, []string{"a", "b"}) {
		t.Errorf("left behind: %v", names)
	}
}

func TestJournalOfAnotherFormatIsNotGuessedAt(t *testing.T) {
	r := newRoot(t, journalDir+"/a.json", `{"format":2}`)
	if _, err := r.Lock(t.Context(), "a"); err == nil || !strings.Contains(err.Error(), "a.json") {
		t.Errorf("got %v", err)
	}
}

func TestSeizeGoesOnWithoutAStuckHolder(t *testing.T) {
	r := newRoot(t)
	stuck, err := r.Lock(t.Context(), "a")
	must(t, err)
	defer stuck.Release()
	hold, _, err := r.Seize(briefly(t), "a", "b")
	defer hold.Release()
	if !errors.Is(err, ErrBusy) {
		t.Errorf("got %v, want to be told of the stuck lock", err)
	}
	if _, err := r.Lock(briefly(t), "b"); !errors.Is(err, ErrBusy) {
		t.Errorf("the free package was not locked: %v", err)
	}
}
