package env

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/uapi/uapi/pravo/internal/bounded"
)

// Members' YAML and CUE can cost any time and memory. So a worker evaluates them, while no transaction is open.
// A transaction that needs a tree which has not been evaluated is rolled back, and run again once it has been:
//
//	transaction: which trees? -> worker -> transaction: the same trees, so act
//
// Each run reads the store afresh, so a change that lands in between is never overwritten.

const (
	// maxWorkers is for the whole server. One member has only one of them at a time.
	maxWorkers = 2
	// workerMemory leaves the server a quarter of a gigabyte beside them.
	workerMemory = 384 << 20
	// maxAttempts is reached only by a merge whose environments keep changing.
	maxAttempts = 20
)

var (
	treeLimits    = bounded.Limits{CPU: 20 * time.Second, Memory: workerMemory}
	compileLimits = bounded.Limits{CPU: 5 * time.Second, Memory: 256 << 20}
	judgeLimits   = bounded.Limits{CPU: 20 * time.Second, Memory: workerMemory}
)

// A treeKey is the same for equal files.
type treeKey struct {
	digest   [sha256.Size]byte
	validate bool
}

func keyOf(files tree, validate bool) treeKey {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%q %d\n", name, len(files[name]))
		sum.Write(files[name])
	}
	return treeKey{[sha256.Size]byte(sum.Sum(nil)), validate}
}

// An evaluation has a tree's model, or the reason why it has none.
type evaluation struct {
	parsed
	refusal error
}

// An attempt is what one run of a transaction knows of trees, and has asked of them.
type attempt struct {
	known, used map[treeKey]evaluation
	missing     map[treeKey]tree
}

var errNotEvaluated = errors.New("a tree has not been evaluated yet")

// parsed works only in a transaction of Visit.evaluating.
// With validate, it checks all that "pravo fleet validate" does.
func (t *txn) parsed(files tree, validate bool) (parsed, error) {
	key := keyOf(files, validate)
	e, known := t.attempt.known[key]
	if !known {
		t.attempt.missing[key] = files
		return parsed{}, errNotEvaluated
	}
	t.attempt.used[key] = e
	return e.parsed, e.refusal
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

	var known map[treeKey]evaluation
	for range maxAttempts {
		a := &attempt{known: known, used: map[treeKey]evaluation{}, missing: map[treeKey]tree{}}
		err := transact(ctx, func(t *txn) error {
			t.attempt = a
			err := step(t)
			if len(a.missing) > 0 {
				return errNotEvaluated
			}
			return err
		})
		if !errors.Is(err, errNotEvaluated) {
			return err
		}
		known = a.used
		for key, files := range a.missing {
			known[key], err = v.plane.evaluate(ctx, files, key.validate)
			if err != nil {
				return err
			}
		}
	}
	return Busy.errorf("the environments kept changing while this change was checked; try again")
}

// takeTurn keeps one member from taking every worker.
func (v *Visit) takeTurn(ctx context.Context) (release func(), _ error) {
	return v.plane.evaluations.Take(ctx, v.memberKey())
}

func (v *Visit) memberKey() string { return v.Org + "/" + v.Member.Name }

// evaluate fails if the worker has reached no verdict.
func (p *Plane) evaluate(ctx context.Context, files tree, validate bool) (evaluation, error) {
	if err := checkBudget(files); err != nil {
		return evaluation{}, err
	}
	schemas, err := p.schemas()
	if err != nil {
		return evaluation{}, err
	}
	result, err := p.work(ctx, treeLimits, job{Tree: &treeJob{schemas, validate}}, files)
	if over, ok := errors.AsType[*bounded.Exceeded](err); ok {
		return evaluation{}, BadModel.errorf("reading and resolving that tree needs more than %s", over.Limit)
	}
	if err != nil {
		return evaluation{}, err
	}
	if result.Refusal != "" {
		return evaluation{refusal: &Refusal{BadModel, result.Refusal}}, nil
	}

	e := evaluation{parsed: result.parsed(files)}
	if validate {
		err = p.runPolicies(ctx, compileLimits, BadModel, policyJob{Policies: e.policies()})
	}
	if _, isRefusal := errors.AsType[*Refusal](err); isRefusal {
		return evaluation{refusal: err}, nil
	}
	return e, err
}

// checkPolicies compiles policies, or with a document judges it.
func (v *Visit) checkPolicies(ctx context.Context, limits bounded.Limits, j policyJob) error {
	if len(j.Policies) == 0 {
		return nil
	}
	release, err := v.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	return v.plane.runPolicies(ctx, limits, Violation, j)
}

func (p *Plane) runPolicies(ctx context.Context, limits bounded.Limits, reason Reason, j policyJob) error {
	if len(j.Policies) == 0 {
		return nil
	}
	result, err := p.work(ctx, limits, job{Policies: &j}, nil)
	if over, ok := errors.AsType[*bounded.Exceeded](err); ok {
		var names []string
		for _, file := range j.Policies {
			names = append(names, file.Name)
		}
		return reason.errorf("the policies (%s) need more than %s; simplify them", someOf(names), over.Limit)
	}
	if result.Refusal != "" {
		return &Refusal{reason, result.Refusal}
	}
	return err
}

// someOf lists the first few.
func someOf(names []string) string {
	const few = 10
	if len(names) > few {
		return strings.Join(names[:few], ", ") + ", and more"
	}
	return strings.Join(names, ", ")
}

func (p *Plane) work(ctx context.Context, limits bounded.Limits, j job, files tree) (jobResult, error) {
	if p.Worker == "" {
		return j.do(files)
	}
	select {
	case p.workers <- struct{}{}:
		defer func() { <-p.workers }()
	case <-ctx.Done():
		return jobResult{}, ctx.Err()
	}
	return bounded.Call[job, jobResult](ctx, []string{p.Worker, WorkerCommand}, limits, j, files)
}
