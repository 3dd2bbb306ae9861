package api

import (
	"cmp"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/uapi/uapi/uapi/internal/problem"
)

// A limiter holds one bucket for each token. Its zero value is ready for use.
type limiter struct {
	mu      sync.Mutex
	buckets map[string]*rate.Limiter // by identity
}

func (l *limiter) take(req *request) error {
	perSecond := cmp.Or(req.token.Rate, req.own.settings.Rate)
	burst := cmp.Or(req.token.Burst, req.own.settings.Burst)
	if l.bucket(req, rate.Limit(perSecond), burst).Allow() {
		return nil
	}
	p := problem.TooManyRequests.New("token %s may send %d requests a second, and %d at once",
		req.token.Name, perSecond, burst)
	p.RetryAfter = time.Second // the slowest rate is one a second
	return p
}

func (l *limiter) bucket(req *request, limit rate.Limit, burst int) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket := l.buckets[req.token.Identity()]
	if bucket != nil && bucket.Limit() == limit && bucket.Burst() == burst {
		return bucket
	}
	// A new bucket is the moment to drop those of revoked tokens.
	kept := map[string]*rate.Limiter{}
	for _, t := range req.own.tokens {
		if b := l.buckets[t.Identity()]; b != nil {
			kept[t.Identity()] = b
		}
	}
	bucket = rate.NewLimiter(limit, burst)
	kept[req.token.Identity()] = bucket
	l.buckets = kept
	return bucket
}
