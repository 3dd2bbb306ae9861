package env

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/uapi/uapi/pravo/state"
)

// The statuses of a request, beside Applied. An approval applies it in the same transaction.
const (
	Requested Status = "requested"
	Rejected  Status = "rejected"
	// Outdated is never stored.
	Outdated Status = "stale"
)

const (
	maxOpenRequests = 100
	// decisionsListed is how many of the closed requests a list has.
	decisionsListed = 30
	// maxWeight is for the open requests together, and again for the closed ones of a list, which holds all in memory.
	maxWeight = 32 << 20
)

// A Request is a change to a protected environment that waits for a second member.
type Request struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	Env    string `json:"env"`
	Intent
	// Head is the target's, when the request was made.
	Head      string    `json:"head"`
	Report    Report    `json:"report"`
	CreatedAt time.Time `json:"created_at"`
	DecidedBy string    `json:"decided_by,omitempty"`
	DecidedAt time.Time `json:"decided_at,omitzero"`
	// CanApprove and CanReject are for the caller, and not stored.
	CanApprove bool `json:"can_approve,omitempty"`
	CanReject  bool `json:"can_reject,omitempty"`
}

func requestKey(id string) string {
	n, _ := strconv.Atoi(strings.TrimPrefix(id, "#")) // there is no request 0
	return serial(n)
}

func (t *txn) propose(e *Environment, p *plan) (id string, err error) {
	open := loadAll[Request](t.org(), kindRequest)
	for _, r := range open {
		// A pipeline that runs again asks for the same.
		if r.Env == e.Name && r.Head == e.Head && r.Intent == p.Intent && r.Report.same(p.report) {
			return r.ID, nil
		}
	}
	if len(open) >= maxOpenRequests {
		return "", Conflict.errorf("%d requests are open; reject some first", maxOpenRequests)
	}
	if len(open) > 0 && t.openWeight()+weightOf(encode(t.org(), p.report)) > maxWeight {
		const format = "with this one, the open requests would exceed %d MiB; approve or reject some first"
		return "", Conflict.errorf(format, maxWeight>>20)
	}
	if p.Op == Push {
		p.Source, err = t.commitProposal(e, p)
		if err != nil {
			return "", err
		}
	}

	id = strconv.Itoa(t.count(func(o *organisation) { o.Requests++ }).Requests)
	save(t.org(), kindRequest, requestKey(id), Request{
		ID:        id,
		Status:    Requested,
		Env:       e.Name,
		Intent:    p.Intent,
		Head:      e.Head,
		Report:    p.report,
		CreatedAt: state.Now(),
	})
	t.audit(e.Name, "propose", fmt.Sprintf("request %s: %s of %s", id, p.Op, p.Source))
	// No "git gc" may take the source away.
	return id, t.repo.setRef(plumbing.ReferenceName("refs/requests/"+id), p.Source)
}

// commitProposal gives pushed files a commit, for the request to pin.
func (t *txn) commitProposal(e *Environment, p *plan) (string, error) {
	top, err := t.gitTree(p.next)
	if err != nil {
		return "", err
	}
	message := p.Message + "\n\nProposed-For: " + e.Name + "\n"
	return t.repo.writeCommit(top, p.Author, p.Author, message, []string{e.Head})
}

// weightOf takes a request's JSON. Each line of a diff costs more on the page than in the store.
func weightOf(stored []byte) int {
	const lineWeight = 64
	return len(stored) + lineWeight*bytes.Count(stored, []byte(`\n`))
}

func (t *txn) openWeight() (total int) {
	keys := t.org().Keys(string(kindRequest), "")
	for _, stored := range t.org().Get(string(kindRequest), keys...) {
		total += weightOf(stored)
	}
	return total
}

// lastDecisions returns fewer if they are large, the oldest first.
func (t *txn) lastDecisions() []*Request {
	count, weight := 0, 0
	for _, key := range slices.Backward(t.org().Keys(string(kindDecision), "")) {
		weight += weightOf(t.org().Get(string(kindDecision), key)[key])
		if count == decisionsListed || count > 0 && weight > maxWeight {
			break
		}
		count++
	}
	return loadLast[Request](t.org(), kindDecision, count)
}

// replan works from the pinned commit, whatever has become of the source since.
func (t *txn) replan(e *Environment, r *Request) (*plan, error) {
	stale := func(why string) error {
		return Stale.errorf("request %s is stale, and must be made anew: %s", r.ID, why)
	}
	if e.Head != r.Head {
		return nil, stale(e.Name + " has moved")
	}
	files, err := t.repo.read(r.Source)
	if err != nil {
		return nil, stale(err.Error())
	}
	p, err := t.plan(e, r.Intent, files)
	if err != nil {
		return nil, stale(err.Error())
	}
	if !p.report.same(r.Report) {
		return nil, stale("its report would be another now")
	}
	return p, nil
}

func (t *txn) mayApprove(r *Request, access Access) error {
	if r.Author == t.Member.Name {
		return Forbidden.errorf("request %s is your own; another member must approve it", r.ID)
	}
	return access.mayChange(r.Report)
}

// mayReject lets a member withdraw a request.
func (t *txn) mayReject(r *Request, access Access) error {
	if r.Author == t.Member.Name {
		return nil
	}
	return access.mayChange(r.Report)
}

// present is false for a request that the member may not see.
func (t *txn) present(r *Request) bool {
	e, access, err := t.enter(r.Env)
	if err != nil {
		return false
	}
	if r.Status == Requested {
		// Approve works the whole change out again. That is too costly for each request of a list.
		if e.Head != r.Head || !t.repo.has(r.Source) || r.Report.Base != nil && !t.repo.has(*r.Report.Base) {
			r.Status = Outdated
		}
		r.CanApprove = r.Status == Requested && t.mayApprove(r, access) == nil
		r.CanReject = t.mayReject(r, access) == nil
	}
	if !access.Has(SwitchEnvironment) {
		r.From = ""
	}
	return true
}

// Requests returns the open ones and then the last that were closed, each the newest first.
func (v *Visit) Requests(ctx context.Context) (all []*Request, _ error) {
	err := v.view(ctx, func(t *txn) error {
		all = slices.Concat(t.lastDecisions(), loadAll[Request](t.org(), kindRequest))
		all = slices.DeleteFunc(all, func(r *Request) bool { return !t.present(r) })
		slices.Reverse(all)
		return nil
	})
	return all, err
}

func (t *txn) request(id string) (*Request, error) {
	key := requestKey(id)
	r := cmp.Or(load[Request](t.org(), kindRequest, key), load[Request](t.org(), kindDecision, key))
	if r != nil {
		if _, _, err := t.enter(r.Env); err == nil {
			return r, nil
		}
	}
	return nil, Unknown.errorf("there is no request %q", id)
}

// Request returns one, open or closed.
func (v *Visit) Request(ctx context.Context, id string) (r *Request, _ error) {
	err := v.view(ctx, func(t *txn) (err error) {
		if r, err = t.request(id); err == nil {
			t.present(r)
		}
		return err
	})
	return r, err
}

// open returns a request that may still be decided, and by this member.
func (t *txn) open(id string, may func(*Request, Access) error) (*Request, *Environment, error) {
	r, err := t.request(id)
	if err != nil {
		return nil, nil, err
	}
	if r.Status != Requested {
		return nil, nil, Conflict.errorf("request %s is %s already", r.ID, r.Status)
	}
	e, access, err := t.enter(r.Env)
	return r, e, cmp.Or(err, may(r, access))
}

func (t *txn) decide(r *Request, status Status) {
	r.Status = status
	r.DecidedBy = t.Member.Name
	r.DecidedAt = state.Now()
	remove(t.org(), kindRequest, requestKey(r.ID))
	save(t.org(), kindDecision, requestKey(r.ID), r)
	action := "reject"
	if status == Applied {
		action = "approve"
	}
	t.audit(r.Env, action, "request "+r.ID+" of "+r.Author)
}

// Approve applies a request. The rights are those in its own environment.
func (v *Visit) Approve(ctx context.Context, id string) (result Result, _ error) {
	warnings, err := v.change(ctx, func(t *txn) error {
		r, e, err := t.open(id, t.mayApprove)
		if err == nil {
			err = t.mend(e)
		}
		if err != nil {
			return err
		}
		p, err := t.replan(e, r)
		if err != nil {
			return err
		}
		t.decide(r, Applied)
		err = t.land(e, p)
		result = Result{Status: Applied, Env: e.Name, Head: e.Head, Request: r.ID, Report: p.report}
		return err
	})
	result.Warnings = warnings
	return result, err
}

// Reject closes a request, stale or not.
func (v *Visit) Reject(ctx context.Context, id string) error {
	return v.update(ctx, func(t *txn) error {
		r, _, err := t.open(id, t.mayReject)
		if err == nil {
			t.decide(r, Rejected)
		}
		return err
	})
}
