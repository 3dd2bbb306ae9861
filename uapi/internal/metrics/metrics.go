// Package metrics counts requests, and prints them for Prometheus under the names
// that the original uapi uses. It keeps them in memory, and knows no route or token of its own.
package metrics

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"
)

// ContentType is that of Text.
const ContentType = "text/plain; version=0.0.4"

// Labels that stand in for a token's name.
const (
	NoToken = "-"
	retired = "-retired"
)

var bounds = [...]float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10}

// A Route is a method and a path pattern. The caller keeps their number bounded.
type Route struct{ Method, Path string }

type outcome struct {
	Route
	status int
	token  string
}

type fault struct{ resource, code string }

type histogram struct {
	buckets [len(bounds) + 1]uint64
	seconds float64
}

// A Registry holds the counters.
type Registry struct {
	mu        sync.Mutex
	requests  map[outcome]uint64
	durations map[Route]histogram
	faults    map[fault]uint64
	locks     map[string]uint64
}

// New returns a registry with nothing counted.
func New() *Registry {
	return &Registry{
		requests:  map[outcome]uint64{},
		durations: map[Route]histogram{},
		faults:    map[fault]uint64{},
		locks:     map[string]uint64{},
	}
}

// Request counts one answer.
func (r *Registry) Request(route Route, status int, token string, took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests[outcome{route, status, token}]++
	h := r.durations[route]
	bucket, _ := slices.BinarySearch(bounds[:], took.Seconds())
	h.buckets[bucket]++
	h.seconds += took.Seconds()
	r.durations[route] = h
}

// Fault counts one field error.
func (r *Registry) Fault(resource, code string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults[fault{resource, code}]++
}

// Locked counts one write that a lock kept out.
func (r *Registry) Locked(kind string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.locks[kind]++
}

// Retire folds the series of tokens that are gone into one, or short-lived tokens
// would pile them up.
func (r *Registry) Retire(exists func(token string) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for o, n := range r.requests {
		if o.token != NoToken && o.token != retired && !exists(o.token) {
			delete(r.requests, o)
			o.token = retired
			r.requests[o] += n
		}
	}
}

// Text prints every series.
func (r *Registry) Text() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := map[string]uint64{}
	drops := map[string]uint64{}
	for o, n := range r.requests {
		requests[fmt.Sprintf(`%s,status="%d",token_id=%q`, o.labels(), o.status, o.token)] = n
		if o.status == 429 {
			drops[fmt.Sprintf("token_id=%q", o.token)] += n
		}
	}
	faults := map[string]uint64{}
	for f, n := range r.faults {
		faults[fmt.Sprintf("resource=%q,code=%q", f.resource, f.code)] = n
	}
	locks := map[string]uint64{}
	for kind, n := range r.locks {
		locks[fmt.Sprintf("lock_type=%q", kind)] = n
	}
	b := appendCounter(nil, "uapi_requests_total", "Requests answered.", requests)
	b = r.appendDurations(b)
	b = appendCounter(b, "uapi_rate_limit_drops_total", "Requests refused by a limit on rate.", drops)
	b = appendCounter(b, "uapi_lock_contention_total", "Writes refused because of a lock or a confirm window.", locks)
	return appendCounter(b, "uapi_validate_errors_total", "Field errors reported.", faults)
}

func (route Route) labels() string { return fmt.Sprintf("method=%q,path=%q", route.Method, route.Path) }

func appendCounter(b []byte, name, help string, series map[string]uint64) []byte {
	b = fmt.Appendf(b, "# HELP %s %s\n# TYPE %[1]s counter\n", name, help)
	for _, labels := range slices.Sorted(maps.Keys(series)) {
		b = fmt.Appendf(b, "%s{%s} %d\n", name, labels, series[labels])
	}
	return b
}

func (r *Registry) appendDurations(b []byte) []byte {
	const name = "uapi_request_duration_seconds"
	b = fmt.Appendf(b, "# HELP %s Time until the answer was ready.\n# TYPE %[1]s histogram\n", name)
	byLabels := map[string]Route{}
	for route := range r.durations {
		byLabels[route.labels()] = route
	}
	for _, labels := range slices.Sorted(maps.Keys(byLabels)) {
		h := r.durations[byLabels[labels]]
		var total uint64
		for i, n := range h.buckets {
			bound := "+Inf"
			if i < len(bounds) {
				bound = strconv.FormatFloat(bounds[i], 'g', -1, 64)
			}
			total += n
			b = fmt.Appendf(b, "%s_bucket{%s,le=%q} %d\n", name, labels, bound, total)
		}
		b = fmt.Appendf(b, "%s_sum{%s} %g\n%[1]s_count{%[2]s} %[4]d\n", name, labels, h.seconds, total)
	}
	return b
}
