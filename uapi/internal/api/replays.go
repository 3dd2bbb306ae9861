package api

import (
	"crypto/sha256"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/uapi/internal/problem"
)

const (
	replayedHeader = "Idempotent-Replayed"
	replayTime     = 24 * time.Hour
	// replayBytes bounds the stored answers; the oldest go first. It holds about
	// a thousand ordinary ones.
	replayBytes = 1 << 20
	// replayOverhead stands for an entry's key and headers.
	replayOverhead = 600
)

// replays remembers the answers to POSTs that carried an idempotency key. They
// stay in memory, as some hold bearers. Its zero value is ready for use.
type replays struct {
	mu     sync.Mutex
	byKey  map[string]*replay
	stored []*replay // oldest first
	bytes  int
}

type replay struct {
	key     string
	request [sha256.Size]byte
	at      time.Duration
	done    chan struct{}
	answer  *response // nil until done, and after a failure
}

func (r *replay) size() int { return len(r.answer.body) + replayOverhead }

// once serves req, or answers as the same request was answered before. While that
// one is still running, it waits.
func (rs *replays) once(req *request, serve handler) (*response, error) {
	key := req.headerOrQuery("Idempotency-Key", "idempotency_key")
	if key == "" || req.Method != http.MethodPost || req.dryRun {
		return serve(req)
	}
	if !validIdempotencyKey(key) {
		return nil, problem.BadRequest.New(
			"an idempotency key is 1 to 128 letters, digits, _, -, . or :, and begins with neither . nor :")
	}
	mine := &replay{
		key:     req.token.Identity() + " " + key,
		request: req.digest(),
		at:      req.started.Uptime,
		done:    make(chan struct{}),
	}
	for first := rs.claim(mine); first != mine; first = rs.claim(mine) {
		<-first.done
		if first.answer == nil {
			continue // it failed, and gave the key up
		}
		if first.request != mine.request {
			return nil, problem.IdempotencyConflict.New("this idempotency key was used for another request")
		}
		again := *first.answer
		again.header = maps.Clone(again.header)
		again.header.Set(replayedHeader, "true")
		return &again, nil
	}
	defer rs.finish(mine)
	resp, err := serve(req)
	if err == nil && resp.status < http.StatusMultipleChoices && !resp.transient {
		mine.answer = resp
	}
	return resp, err
}

// validIdempotencyKey takes one that is not empty.
func validIdempotencyKey(key string) bool {
	if len(key) > 128 || key[0] == '.' || key[0] == ':' {
		return false
	}
	return uci.ValidPackage(strings.NewReplacer(".", "_", ":", "_").Replace(key))
}

// digest identifies a request, whichever way its key and id were sent.
func (req *request) digest() [sha256.Size]byte {
	query := maps.Clone(req.query)
	query.Del("idempotency_key")
	query.Del("request_id")
	return sha256.Sum256(slices.Concat([]byte(req.URL.EscapedPath()+"?"+query.Encode()+"\n"), req.body))
}

// claim returns the entry that has r's key, which is r if there was none.
func (rs *replays) claim(r *replay) *replay {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.evict(r.at)
	if first, ok := rs.byKey[r.key]; ok {
		return first
	}
	if rs.byKey == nil {
		rs.byKey = map[string]*replay{}
	}
	rs.byKey[r.key] = r
	return r
}

func (rs *replays) finish(r *replay) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	close(r.done)
	if r.answer == nil {
		delete(rs.byKey, r.key)
		return
	}
	rs.stored = append(rs.stored, r)
	rs.bytes += r.size()
	rs.evict(r.at)
}

func (rs *replays) evict(now time.Duration) {
	for len(rs.stored) > 0 && (rs.bytes > replayBytes || now-rs.stored[0].at > replayTime) {
		delete(rs.byKey, rs.stored[0].key)
		rs.bytes -= rs.stored[0].size()
		rs.stored[0] = nil // or the array would keep its answer
		rs.stored = rs.stored[1:]
	}
}
