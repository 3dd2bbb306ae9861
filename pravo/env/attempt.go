package env

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// Two steps of a change take as long as a member likes: evaluating a tree, and writing its files to git. Neither is
// done in a transaction, where it would hold up every other writer. A transaction that needs one is rolled back, and
// run again once the step is done:
//
//	attempt -> a worker evaluates -> attempt -> git gets the files -> attempt, which commits
//
// Each attempt reads the store afresh, so it checks the member's rights, and sees any change that came in between.

// maxAttempts is reached only by a merge or a copy whose environments keep changing.
const maxAttempts = 30

var errNotReady = errors.New("a tree has not been evaluated or written yet")

// A digest is the same for equal files.
type digest [sha256.Size]byte

func digestOf(files tree) digest {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%q %d\n", name, len(files[name]))
		sum.Write(files[name])
	}
	return digest(sum.Sum(nil))
}

// A treeKey names an evaluation.
type treeKey struct {
	digest   digest
	validate bool
}

// An attempt is what one run of a transaction knows of trees, and has asked of them.
type attempt struct {
	// Only the evaluations that an attempt has used are kept for the next, as each holds a model.
	known, used map[treeKey]evaluation
	unevaluated map[treeKey]tree

	written   map[digest]plumbing.Hash
	unwritten map[digest]tree
}

func newAttempt(known map[treeKey]evaluation, written map[digest]plumbing.Hash) *attempt {
	return &attempt{
		known:       known,
		used:        map[treeKey]evaluation{},
		unevaluated: map[treeKey]tree{},
		written:     written,
		unwritten:   map[digest]tree{},
	}
}

func (a *attempt) waits() bool { return len(a.unevaluated)+len(a.unwritten) > 0 }

// parsed works only within Visit.evaluating. With validate, it checks all that "pravo fleet validate" does.
func (t *txn) parsed(files tree, validate bool) (parsed, error) {
	key := treeKey{digestOf(files), validate}
	e, known := t.attempt.known[key]
	if !known {
		t.attempt.unevaluated[key] = files
		return parsed{}, errNotReady
	}
	t.attempt.used[key] = e
	return e.parsed, e.refusal
}

// gitTree returns the id of a model's tree in git. It works only within Visit.evaluating.
func (t *txn) gitTree(m model) (plumbing.Hash, error) {
	files := m.tree()
	key := digestOf(files)
	id, written := t.attempt.written[key]
	if !written {
		t.attempt.unwritten[key] = files
		return id, errNotReady
	}
	return id, nil
}

// A transactor is view, update or updateUnchecked.
type transactor func(context.Context, func(*txn) error) error

// evaluating runs a step in a transaction, again and again until it has every tree that it asks for.
func (v *Visit) evaluating(ctx context.Context, transact transactor, step func(*txn) error) error {
	release, err := v.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()

	a := newAttempt(nil, map[digest]plumbing.Hash{})
	for range maxAttempts {
		err := transact(ctx, func(t *txn) error {
			t.attempt = a
			err := step(t)
			if a.waits() {
				return errNotReady
			}
			return err
		})
		if !errors.Is(err, errNotReady) {
			return err
		}
		a, err = v.prepareNext(ctx, a)
		if err != nil {
			return err
		}
	}
	return Busy.errorf("the environments kept changing while this change was checked; try again")
}

// prepareNext does what an attempt has waited for.
func (v *Visit) prepareNext(ctx context.Context, a *attempt) (_ *attempt, err error) {
	next := newAttempt(a.used, a.written)
	for key, files := range a.unevaluated {
		next.known[key], err = v.plane.evaluate(ctx, files, key.validate)
		if err != nil {
			return nil, err
		}
	}
	for key, files := range a.unwritten {
		next.written[key], err = openRepository(v.plane.Dir, v.Org).writeTree(ctx, files)
		if err != nil {
			return nil, fmt.Errorf("write to git: %w", err)
		}
	}
	return next, nil
}
