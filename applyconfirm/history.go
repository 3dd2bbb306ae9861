package applyconfirm

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
)

const historyLength = 50

// History yields the outcomes of past windows, newest first. One that cannot be
// read is left out: it must not hide the others.
func (s *Store) History() iter.Seq[*Window] {
	return func(yield func(*Window) bool) {
		names, _ := s.historyNames()
		for _, name := range slices.Backward(names) {
			if w, _ := s.readOutcome(name); w != nil && !yield(w) {
				return
			}
		}
	}
}

// historyNames is oldest first. Entries are numbered, as the clock cannot order them.
func (s *Store) historyNames() ([]string, error) {
	names, err := s.root.List(historyDir)
	return slices.DeleteFunc(names, func(name string) bool {
		_, token, _ := strings.Cut(name, "-")
		return name[0] == '.' || !ValidToken(token)
	}), err
}

func (s *Store) outcomeName(token string) (string, error) {
	names, err := s.historyNames()
	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, "-"+token) }); i >= 0 {
		return names[i], nil
	}
	return "", err
}

func (s *Store) outcome(token string) (*Window, error) {
	name, err := s.outcomeName(token)
	if name == "" {
		return nil, err
	}
	return s.readOutcome(name)
}

func (s *Store) readOutcome(name string) (*Window, error) {
	f, err := s.root.ReadFile(historyDir + "/" + name)
	if f == nil {
		return nil, err
	}
	w := new(Window)
	if err := decode(f.Data, w); err != nil {
		return nil, fmt.Errorf("%s/%s: %w", historyDir, name, err)
	}
	return w, nil
}

// close makes an outcome final. check, unless nil, has the last word.
func (s *Store) close(w Window, phase Phase, check func() error) (*Window, error) {
	closed, err := s.addOutcome(w, phase, check)
	if err == nil {
		s.sweep()
	}
	return closed, err
}

func (s *Store) addOutcome(w Window, phase Phase, check func() error) (*Window, error) {
	w.Phase = phase
	w.ClosedAt = s.clock()
	w.Owed, w.Reloaded = openwrt.Reloads{}, openwrt.Reloads{}
	// It must fit in the reserve, and nothing is restored from it.
	w.Touched = touched.Set{Kinds: w.Touched.Kinds}
	if err := s.announceRemoval(&w); err != nil {
		return nil, err
	}
	names, err := s.historyNames()
	if err != nil {
		return nil, err
	}
	last := 0
	if len(names) > 0 {
		number, _, _ := strings.Cut(names[len(names)-1], "-")
		last, _ = strconv.Atoi(number)
	}
	name := fmt.Sprintf("%s/%09d-%s", historyDir, last+1, w.Token)
	if err := s.write(name, &w, check); err != nil {
		// It may be in place without being durable, and must not count.
		return nil, errors.Join(err, s.root.Remove(name))
	}
	for _, old := range names[:max(0, len(names)+1-historyLength)] {
		_ = s.root.Remove(historyDir + "/" + old) // the next close tries again
	}
	return &w, nil
}

// amendOutcome changes the record of a past window.
func (s *Store) amendOutcome(token string, change func(*Window)) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	hold, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer hold.Release()
	name, err := s.outcomeName(token)
	if name == "" {
		return err
	}
	w, err := s.readOutcome(name)
	if w == nil {
		return err
	}
	change(w)
	return s.write(historyDir+"/"+name, w, nil)
}
