package state

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A bucket is as much of S3 as these tests need. The end-to-end tests hold the backend to a real server.
type bucket struct {
	mu      sync.Mutex
	objects map[string]bucketObject
	// fault answers a request itself, or passes it on to serve.
	fault func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)
}

type bucketObject struct {
	data   []byte
	header http.Header
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func (b *bucket) serve(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body) // a short one fails its test
	b.mu.Lock()
	defer b.mu.Unlock()
	key, match := strings.TrimPrefix(r.URL.Path, "/estate/"), r.Header.Get("If-Match")
	object, exists := b.objects[key]
	switch {
	case !exists && (r.Method == http.MethodGet || match != ""):
		refuse(w, http.StatusNotFound, "NoSuchKey")
	case exists && r.Header.Get("If-None-Match") == "*", match != "" && match != object.header.Get("ETag"):
		refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
	case r.Method == http.MethodGet:
		maps.Copy(w.Header(), object.header)
		_, _ = w.Write(object.data)
	case r.Method == http.MethodDelete:
		delete(b.objects, key)
	default:
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, md5.Sum(data)))
		header := r.Header.Clone()
		maps.DeleteFunc(header, func(name string, _ []string) bool { return !strings.HasPrefix(name, "X-Amz-Meta-") })
		header.Set("ETag", w.Header().Get("ETag"))
		header.Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		b.objects[key] = bucketObject{data, header}
	}
}

func (b *bucket) wantKeys(t *testing.T, want ...string) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if got := slices.Sorted(maps.Keys(b.objects)); !slices.Equal(got, want) {
		t.Errorf("the bucket holds %q, want %q", got, want)
	}
}

// start serves the bucket on loopback, and keeps the SDK from this machine's own settings.
func (b *bucket) start(t *testing.T, limits s3Limits) *S3 {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_PROFILE", "")
	b.objects = map[string]bucketObject{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b.fault == nil {
			b.serve(w, r)
			return
		}
		b.fault(w, r, b.serve)
	}))
	t.Cleanup(server.Close)
	settings := Settings{Backend: "s3", Bucket: "estate", Endpoint: server.URL, PathStyle: true}
	keys := `{"access_key": "access", "secret_key": "secret", "session_token": "session"}`
	must(t, json.Unmarshal([]byte(keys), &settings))
	backend, err := newS3(t.Context(), settings, limits)
	must(t, err)
	return backend
}

// patient limits are never reached, and barely pause between attempts.
var patient = s3Limits{attempt: time.Minute, call: time.Minute, pause: time.Millisecond}

// firstAttempt goes by the SDK's own count.
func firstAttempt(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Amz-Sdk-Request"), "attempt=1")
}

func hang(r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // or the server does not notice that the client has gone
	<-r.Context().Done()
}

func TestS3CallsEndWithoutAnAnswer(t *testing.T) {
	b := &bucket{fault: func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, "/half") {
			fmt.Fprint(w, "{")
			_ = http.NewResponseController(w).Flush()
		}
		hang(r)
	}}
	backend := b.start(t, s3Limits{attempt: time.Minute, call: 30 * time.Millisecond, pause: time.Millisecond})
	for name, call := range map[string]func(context.Context) error{
		"get":       func(ctx context.Context) error { _, _, err := backend.Get(ctx, "a"); return err },
		"get, body": func(ctx context.Context) error { _, _, err := backend.Get(ctx, "half"); return err },
		"put":       func(ctx context.Context) error { _, err := backend.Put(ctx, "a", nil); return err },
		"list":      func(ctx context.Context) error { _, err := backend.List(ctx, "a/"); return err },
		"delete":    func(ctx context.Context) error { return backend.Delete(ctx, "a") },
		"delete if": func(ctx context.Context) error { return backend.DeleteIf(ctx, "a", "1") },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		if err := call(ctx); !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			t.Errorf("%s did not end by itself: %v", name, err)
		}
		cancel()
	}
}

func TestS3RepeatsAnUnansweredRequest(t *testing.T) {
	b := &bucket{fault: func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if firstAttempt(r) {
			hang(r)
			return
		}
		serve(w, r)
	}}
	backend := b.start(t, s3Limits{attempt: 300 * time.Millisecond, call: time.Minute, pause: time.Millisecond})
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	_, err := backend.Put(ctx, "a", nil)
	must(t, err)
}

func TestS3WritesSurviveAFailedFirstAttempt(t *testing.T) {
	for _, fault := range []string{"answer lost", "ConditionalRequestConflict", "OperationAborted"} {
		t.Run(fault, func(t *testing.T) {
			b := &bucket{fault: func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
				switch {
				case r.Method == http.MethodGet || !firstAttempt(r):
					serve(w, r)
				case fault == "answer lost":
					serve(httptest.NewRecorder(), r)
					panic(http.ErrAbortHandler)
				default:
					refuse(w, http.StatusConflict, fault)
				}
			}}
			ctx := t.Context()
			s, err := Open(ctx, b.start(t, patient), "s3", "there")
			must(t, err)
			hold, err := s.Lock(ctx, begin(), []string{"a"}) // which probes first
			must(t, err)
			r := record("a", "1")
			must(t, s.Save(ctx, r))
			r.Gone = true
			must(t, s.SaveRefreshed(ctx, r))
			must(t, hold.renew())
			must(t, hold.Release())
			b.wantKeys(t, "meta.json", "resources/a.json")
		})
	}
}

func TestS3TakesNoOtherWriteForItsOwn(t *testing.T) {
	backend := new(bucket).start(t, patient)
	_, err := backend.PutIfAbsent(t.Context(), "a", []byte("same"))
	must(t, err)
	if _, err := backend.PutIfAbsent(t.Context(), "a", []byte("same")); !errors.Is(err, ErrConflict) {
		t.Fatalf("got %v, want a conflict", err)
	}
}

func TestS3ReportsALasting409(t *testing.T) {
	b := &bucket{fault: func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		refuse(w, http.StatusConflict, "OperationAborted")
	}}
	_, err := b.start(t, patient).PutIfAbsent(t.Context(), "a", nil)
	wantError(t, err, "OperationAborted")
}

func TestS3SendsTheSessionTokenAndAChecksum(t *testing.T) {
	sum := md5.Sum([]byte("data"))
	checksum := base64.StdEncoding.EncodeToString(sum[:])
	want := map[string]string{"X-Amz-Security-Token": "session", "Content-MD5": checksum}
	b := &bucket{fault: func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		for name, value := range want {
			if got := r.Header.Get(name); got != value {
				t.Errorf("%s is %q, want %q", name, got, value)
			}
		}
		serve(w, r)
	}}
	_, err := b.start(t, patient).Put(t.Context(), "a", []byte("data"))
	must(t, err)
}

func TestALockInS3AgesByTheServersClock(t *testing.T) {
	b := new(bucket)
	s := open(t, b.start(t, patient))
	for _, test := range []struct {
		name           string
		holder, server time.Duration
		stale          bool
	}{
		{"the holder's clock is behind", -time.Hour, 0, false},
		{"the holder's clock is ahead", time.Hour, -time.Hour, true},
	} {
		header := http.Header{"Last-Modified": {time.Now().Add(test.server).UTC().Format(http.TimeFormat)}}
		b.mu.Lock()
		b.objects[lockKey("a")] = bucketObject{encode(Lock{Host: "another", RenewedAt: Now().Add(test.holder)}), header}
		b.mu.Unlock()
		l, err := s.readLock(t.Context(), lockKey("a"))
		must(t, err)
		if l.Stale() != test.stale {
			t.Errorf("%s: stale is %v", test.name, l.Stale())
		}
	}
}
