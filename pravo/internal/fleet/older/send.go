package older

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/uapi/client"
)

// maxBatch and maxBatchBytes keep a batch within the daemon's limits.
const (
	maxBatch      = 50
	maxBatchBytes = 200 << 10
)

// A request is one write. As JSON, it is an operation of a batch.
type request struct {
	Method string  `json:"method"`
	Path   string  `json:"path"`
	Body   members `json:"body,omitempty"`
	Before string  `json:"before,omitempty"`
	After  string  `json:"after,omitempty"`

	// item is nil for what is not uci.
	item *item
	// batches means that a batch takes it, and rank orders it among the writes.
	batches bool
	rank    int
}

// A sender makes the requests of one transaction, or of its dry run.
type sender struct {
	*Daemon
	window string
	dry    bool

	result transact.Result
	// sent counts the requests that the daemon has accepted. unguarded means that one may have changed more than uci.
	sent      int
	unguarded bool
}

func (s *sender) send(ctx context.Context, r request) error {
	path, rest, _ := strings.Cut(r.Path, "?")
	query, _ := url.ParseQuery(rest) // it is our own
	for name, value := range map[string]string{"before": r.Before, "after": r.After} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if s.dry {
		query.Set("dry_run", "1")
	}
	call := client.Request{Method: r.Method, Path: strings.TrimSuffix(path+"?"+query.Encode(), "?")}
	if r.Body != nil {
		call.Body = toJSON(r.Body)
	}
	if s.window != "" && r.item != nil {
		call.Header = http.Header{"X-Confirm-Token": {s.window}}
	}
	resp, err := s.client.Do(ctx, call)
	s.unguarded = s.unguarded || r.item == nil && !isRefusal(err)
	if err != nil {
		return err
	}
	s.sent++
	if !s.dry {
		s.result.Warnings = append(s.result.Warnings, resp.Header.Values("X-Reload-Warning")...)
		return nil
	}
	var foreseen transact.Result
	err = json.Unmarshal(resp.Body, &foreseen)
	foreseen.Services = touched.With(s.result.Services, foreseen.Services...)
	s.result = foreseen
	return err
}

// isRefusal is true of an answer after which the router is as it was.
func isRefusal(err error) bool {
	refusal, refused := errors.AsType[*client.Error](err)
	return refused && refusal.Code != "" && refusal.Status < http.StatusInternalServerError
}

// sendSome sends the first request, with those after it that fit in one batch. It returns how many those are, and
// on a failure which is at fault.
func (s *sender) sendSome(ctx context.Context, queue []request) (n, faulty int, _ error) {
	for size := 0; n < min(len(queue), maxBatch) && queue[n].batches; n++ {
		if size += len(toJSON(queue[n])); size > maxBatchBytes {
			break
		}
	}
	if n == 0 {
		return 1, 0, blame(queue[0], s.send(ctx, queue[0]))
	}
	body := members{"operations": toJSON(queue[:n])}
	err := s.send(ctx, request{Method: http.MethodPost, Path: "/batch", Body: body, item: queue[0].item})
	refusal, refused := errors.AsType[*client.Error](err)
	var aborted struct {
		At    int           `json:"aborted_at_index"`
		Cause *client.Error `json:"error"`
	}
	if !refused || json.Unmarshal([]byte(refusal.Body), &aborted) != nil || aborted.Cause == nil || aborted.At >= n {
		return n, 0, err
	}
	aborted.Cause.Status, aborted.Cause.Body = refusal.Status, refusal.Body
	return n, aborted.At, blame(queue[aborted.At], aborted.Cause)
}

func blame(r request, err error) error {
	switch {
	case err == nil:
		return nil
	case r.item == nil:
		return fmt.Errorf("%s %s: %w", r.Method, r.Path, err)
	default:
		return fmt.Errorf("section %s: %w", r.item, err)
	}
}

// isConflict is true of a refusal that another write may lift.
func isConflict(err error) bool {
	refusal, refused := errors.AsType[*client.Error](err)
	isOwn := func(fault client.FieldError) bool { return fault.Code != "conflict" }
	return refused && refusal.Code == "validation_failed" && !slices.ContainsFunc(refusal.Errors, isOwn)
}

func (s *sender) sendInOrder(ctx context.Context, queue []request) error {
	for len(queue) > 0 {
		n, _, err := s.sendSome(ctx, queue)
		if err != nil {
			return err
		}
		queue = queue[n:]
	}
	return nil
}

// sendInAnyOrder puts off a write that conflicts, such as a lease that takes an address before another has given
// it up, for as long as that gets it further. It returns the order in which they were made.
func (s *sender) sendInAnyOrder(ctx context.Context, writes []request) ([]request, error) {
	writes = slices.Clone(writes)
	reached := map[*item]int{}
	for done := 0; done < len(writes); {
		n, faulty, err := s.sendSome(ctx, writes[done:])
		if err == nil {
			done += n
			continue
		}
		at := done + faulty
		failed := writes[at]
		if before, again := reached[failed.item]; !isConflict(err) || at == len(writes)-1 || again && at <= before {
			return nil, err
		}
		reached[failed.item] = at
		writes = append(slices.Delete(writes, at, at+1), failed)
	}
	return writes, nil
}
