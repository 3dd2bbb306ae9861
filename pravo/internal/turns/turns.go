// Package turns is a lock for each key, whose wait ends with a context. It knows nothing of what the keys name.
package turns

import (
	"context"
	"sync"
)

// A Queue lets one caller at a time have a key, in the order of their arrival. The zero value is ready.
type Queue struct {
	// Holders, if it is more than one, is how many callers may have a key at once.
	Holders int

	mu    sync.Mutex
	lines map[string]*line
}

// A line is forgotten once nobody holds its key or waits for it.
type line struct {
	held    chan struct{}
	callers int
}

// Take waits for the key. Unless it fails, the caller must call release, once.
func (q *Queue) Take(ctx context.Context, key string) (release func(), _ error) {
	l := q.join(key)
	select {
	case l.held <- struct{}{}:
		return func() {
			<-l.held
			q.leave(key)
		}, nil
	case <-ctx.Done():
		q.leave(key)
		return nil, ctx.Err()
	}
}

func (q *Queue) join(key string) *line {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.lines == nil {
		q.lines = map[string]*line{}
	}
	if q.lines[key] == nil {
		q.lines[key] = &line{held: make(chan struct{}, max(1, q.Holders))}
	}
	q.lines[key].callers++
	return q.lines[key]
}

func (q *Queue) leave(key string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lines[key].callers--
	if q.lines[key].callers == 0 {
		delete(q.lines, key)
	}
}
