package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

const (
	maxBatch = 50
	// maxBatchAnswer bounds what a batch's lists add up to.
	maxBatchAnswer = 1 << 20
)

func (s *Server) batchRoutes() []*route {
	return []*route{{pattern: "/batch", methods: methods{
		"POST": handlerOp[batchResponse]("Run operations as one transaction", s.batch).
			withBody(reflect.TypeFor[batchRequest]()).
			withStatus(http.StatusMultiStatus).
			withParams("Idempotency-Key", "X-Confirm-Token", "dry_run"),
	}}}
}

type (
	batchRequest struct {
		Operations []batchOperation `json:"operations"`
	}
	batchOperation struct {
		Method  string          `json:"method"`
		Path    string          `json:"path"`
		Body    json.RawMessage `json:"body,omitempty"`
		IfMatch string          `json:"if_match,omitempty"`
		Before  string          `json:"before,omitempty"`
		After   string          `json:"after,omitempty"`
	}
	batchResponse struct {
		Results   []batchResult `json:"results"`
		RequestID string        `json:"request_id"`
	}
	batchResult struct {
		Status  int               `json:"status"`
		Body    json.RawMessage   `json:"body"`
		Headers map[string]string `json:"headers"`
	}
)

// A step is one operation of a batch, as a request of its own.
type step struct {
	*request
	op    *operation
	write resources.Write
	// What it found or wrote. Packages are immutable, so it is rendered later, outside the locks.
	section *uci.Section
	listed  *uci.Package
	changed bool
	// findings stand against it unless a later step mends them.
	findings resources.Findings
}

func (s *Server) batch(req *request) (*response, error) {
	steps, err := req.steps()
	if err != nil {
		return nil, err
	}
	w := batchWrite(req, steps)
	if req.dryRun {
		return s.preview(req, w)
	}
	var outcome writes.Outcome
	if len(w.Packages) > 0 {
		outcome, err = s.submit(req, w)
	} else {
		err = runSteps(steps, s.queue.Reading())
	}
	if err != nil {
		return nil, err
	}
	return batchAnswer(req, steps, outcome)
}

// batchWrite makes one write of the steps. It has no packages if they only read.
func batchWrite(req *request, steps []*step) writes.Write {
	var packages []string
	var work openwrt.Reloads
	for _, st := range steps {
		if st.op.verb == 0 {
			continue
		}
		e := st.route.endpoint
		packages = append(packages, e.resource.Package)
		work = work.With(openwrt.Reloads{Services: e.services})
	}
	slices.Sort(packages)
	return writes.Write{
		Packages: slices.Compact(packages),
		Services: work.Services,
		By:       req.asWriter(),
		Stage: func(staging *writes.Staging) error {
			defer staging.SortReloads()
			if err := runSteps(steps, staging); err != nil {
				return err
			}
			return judgeSteps(steps, staging)
		},
	}
}

// steps refuses, before anything runs, whatever the configuration has no say in.
func (req *request) steps() ([]*step, error) {
	body, err := decodeBody[batchRequest](req)
	if err != nil {
		return nil, err
	}
	if n := len(body.Operations); n < 1 || n > maxBatch {
		return nil, problem.BadRequest.New("operations must list 1 to %d operations", maxBatch)
	}
	var steps []*step
	for i, o := range body.Operations {
		if o.Method == "" || o.Path == "" {
			return nil, problem.BadRequest.New("operation %d needs a method and a path", i)
		}
		st := &step{request: req.sub(i, o)}
		if st.route == nil || st.route.endpoint == nil || strings.Contains(o.Path, "?") {
			return nil, problem.NotFound.New(
				"operation %d: a batch takes only the paths of uci resources, without a query", i)
		}
		steps = append(steps, st)
	}
	// A missing scope is reported before any other fault, whichever step has it.
	for i, st := range steps {
		if err := st.route.authorize(st.request); err != nil {
			return nil, problem.InBatch(i, st.id, err)
		}
	}
	for i, st := range steps {
		if err := st.prepare(); err != nil {
			return nil, problem.InBatch(i, st.id, err)
		}
	}
	return steps, nil
}

func (req *request) sub(index int, o batchOperation) *request {
	sub := *req
	sub.Request = &http.Request{Method: o.Method, Header: http.Header{"If-Match": {o.IfMatch}}}
	sub.id = fmt.Sprintf("%s.%d", req.id, index)
	sub.body = bytes.TrimPrefix(o.Body, []byte("null"))
	sub.query = url.Values{}
	if o.Before != "" {
		sub.query.Set("before", o.Before)
	}
	if o.After != "" {
		sub.query.Set("after", o.After)
	}
	sub.find(o.Path)
	return &sub
}

func (st *step) prepare() (err error) {
	st.op, err = st.route.operation(st.request)
	switch {
	case err != nil || st.op.verb == 0:
	case st.op.verb == resources.Adopt:
		err = problem.MethodNotAllowed.New("a batch cannot adopt")
	default:
		st.write, err = st.asWrite()
	}
	return err
}

func runSteps(steps []*step, staging *writes.Staging) error {
	for i, st := range steps {
		e := st.route.endpoint
		before, err := staging.Config(e.resource.Package)
		switch {
		case err != nil:
		case st.op.List:
			st.listed = before
		case st.op.verb == 0:
			st.section, err = e.find(st.request, staging.Config)
		default:
			var staged resources.Staged
			staged, err = e.stage(st.request, st.write, staging)
			st.section = staged.Section
			st.findings = staged.Findings
			st.changed = staged.Package != before
		}
		if err != nil {
			return problem.InBatch(i, st.id, err)
		}
	}
	return nil
}

// judgeSteps fails the first step whose faults are still in the final result.
func judgeSteps(steps []*step, staging *writes.Staging) error {
	for i, st := range steps {
		standing, err := st.findings.Standing(staging.Config, st.route.endpoint.root)
		// Some faults show only in the write itself, and only a write to the same section can mend those.
		ownFault := slices.ContainsFunc(st.findings, func(f resources.Finding) bool { return !f.Relational })
		if ownFault && standing == nil && !slices.ContainsFunc(steps[i+1:], st.isRewrittenBy) {
			standing = st.findings
		}
		if err := cmp.Or(err, staging.Postpone(standing).Err()); err != nil {
			return problem.InBatch(i, st.id, err)
		}
	}
	return nil
}

func (st *step) isRewrittenBy(later *step) bool {
	sameResource := later.op.verb != 0 && later.route.endpoint == st.route.endpoint
	return sameResource && (later.section == nil || later.section.Name == st.section.Name)
}

func batchAnswer(req *request, steps []*step, outcome writes.Outcome) (*response, error) {
	answer := batchResponse{RequestID: req.id}
	size := 0
	for _, st := range steps {
		resp, err := st.answer(outcome, size < maxBatchAnswer)
		if err != nil {
			resp = errorResponse(st.request, err)
		}
		result := batchResult{Status: resp.status, Body: resp.body, Headers: map[string]string{}}
		for name := range maps.Keys(resp.header) {
			result.Headers[name] = strings.Join(resp.header[name], ",")
		}
		answer.Results = append(answer.Results, result)
		size += len(resp.body)
	}
	resp, err := jsonResponse(http.StatusMultiStatus, answer)
	switch {
	case err != nil:
		return nil, err
	case outcome.Status == "":
		resp.transient = true // it only read
	case req.version.major == 2:
		noteOutcome(resp.header, outcome)
	default:
		slices.Sort(outcome.Report.Started)
		resp.withOutcome(outcome)
	}
	return resp, nil
}

func (st *step) answer(outcome writes.Outcome, room bool) (*response, error) {
	switch e := st.route.endpoint; {
	case st.op.List && !room:
		return nil, problem.TooLarge.New("the batch's answer has reached %d bytes; ask for this list by itself",
			maxBatchAnswer)
	case st.op.List:
		return e.showList(st.request, st.listed)
	case st.op.verb == 0:
		return e.show(st.request, st.section), nil
	case !st.changed:
		unchanged := writes.Outcome{Status: writes.NoReload, Window: outcome.Window}
		return e.show(st.request, st.section).withOutcome(unchanged), nil
	default:
		return e.show(st.request, st.section).withOutcome(outcome.Narrowed(e.services)), nil
	}
}
