package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	maxPackage = 32 << 20
	maxIndex   = 1 << 20
	maxKeys    = 64 << 10
	// fetchWait is for one file, and answerWait for its first byte.
	fetchWait  = 10 * time.Minute
	answerWait = 30 * time.Second
)

// A source holds a feed's files. The error for a missing one is fs.ErrNotExist.
type source interface {
	read(ctx context.Context, path string, limit int64) ([]byte, error)
	String() string
}

type directory string

func (d directory) String() string { return string(d) }

func (d directory) read(_ context.Context, path string, limit int64) ([]byte, error) {
	return readFile(filepath.Join(string(d), path), limit)
}

func readFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := readAtMost(file, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than %d KiB", limit>>10)
	}
	return data, err
}

type server struct {
	base   *url.URL
	client *http.Client
}

// newServer takes ownKey for whether the caller has the feed's key, so that the way need not be trusted.
func newServer(place string, ownKey bool) (*server, error) {
	base, err := url.Parse(place)
	if err != nil || base.Host == "" || base.Scheme != "https" && base.Scheme != "http" || misreadsPassword(base) {
		// The parser's own error would quote a password.
		return nil, errors.New("the feed's URL must be https://[USER:PASSWORD@]HOST[:PORT][/PATH], " +
			"with any / ? # or @ in the password escaped")
	}
	admit := func(u *url.URL) error {
		address, _ := netip.ParseAddr(u.Hostname())
		if u.Scheme == "https" || ownKey || address.IsLoopback() || u.Hostname() == "localhost" {
			return nil
		}
		return fmt.Errorf("anyone on the way to http://%s could replace the packages and their key; "+
			"use https, or give the feed's public key as --feed-key", u.Host)
	}
	if err := admit(base); err != nil {
		return nil, err
	}
	redirect := func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) >= 10 {
			return errors.New("it is redirected too often")
		}
		next.Header.Del("Referer") // it would pass on the query
		return admit(next.URL)
	}
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		TLSHandshakeTimeout:   answerWait,
		ResponseHeaderTimeout: answerWait,
		DisableKeepAlives:     true,
		// Some servers call an index's own gzip an encoding, and it would then be unpacked.
		DisableCompression: true,
	}
	return &server{base, &http.Client{Transport: transport, CheckRedirect: redirect, Timeout: fetchWait}}, nil
}

// misreadsPassword is true if a sign in a password has ended the host early, so that the rest would be shown.
func misreadsPassword(u *url.URL) bool {
	rest := u.Path + u.RawQuery + u.Fragment
	return u.User == nil && strings.Contains(u.Host, ":") && strings.Contains(rest, "@")
}

func (s *server) String() string {
	return (&url.URL{Scheme: s.base.Scheme, Host: s.base.Host, Path: s.base.Path}).String()
}

func (s *server) read(ctx context.Context, path string, limit int64) ([]byte, error) {
	data, err := s.get(ctx, path, limit)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err // without the URL's user and query
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func (s *server) get(ctx context.Context, path string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.base.JoinPath(path).String(), nil)
	if err != nil {
		return nil, err
	}
	answer, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	switch answer.StatusCode {
	case http.StatusOK:
		return readAtMost(answer.Body, limit)
	case http.StatusNotFound:
		return nil, fs.ErrNotExist
	default:
		return nil, fmt.Errorf("the server answers %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	}
}
