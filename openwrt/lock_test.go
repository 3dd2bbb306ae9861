package openwrt

import (
	"context"
	"errors"
	"testing"
)

func TestWriterThatStalledBeforeItsRenameCannotOverwriteARollback(t *testing.T) {
	r := newRoot(t, "/etc/config/a", "old")
	hold, err := r.Lock(t.Context(), "a")
	must(t, err)
	defer hold.Release()
	tx := hold.Begin()
	_, err = tx.Read(t.Context(), "a")
	must(t, err)
	err = tx.Commit(map[string][]byte{"a": []byte("new")}, Reloads{}, func() error {
		impatient, cancel := context.WithTimeout(t.Context(), 0)
		defer cancel()
		seized, _, err := r.Seize(impatient, "a")
		seized.Release()
		if !errors.Is(err, ErrBusy) {
			t.Errorf("Seize = %v, want the lock to be held", err)
		}
		return nil
	})
	if err == nil {
		t.Error("the commit went through")
	}
	wantContent(t, r, "/etc/config/a", "old")
}
