package install

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	maxDocument  = 16 << 20
	maxArchive   = 1 << 30
	documentWait = 30 * time.Second
	archiveWait  = 15 * time.Minute
	maxRedirects = 10
	attempts     = 3
	retryPause   = 250 * time.Millisecond
	tokenPrefix  = "TF_TOKEN_"
)

var errRedirect = errors.New("it redirects too often, or to an address that is not https")

// A request is one GET.
type request struct {
	url *url.URL
	// token goes to the host of url, and to no other that it redirects to.
	token string
	limit int64
	wait  time.Duration
}

// tokenFor finds a host's token as OpenTofu does: in the variable's name, _ stands for a dot and __ for a hyphen.
func tokenFor(env []string, host string) string {
	for _, entry := range slices.Backward(env) {
		name, token, _ := strings.Cut(entry, "=")
		spelt, isToken := strings.CutPrefix(name, tokenPrefix)
		if isToken && strings.EqualFold(strings.NewReplacer("__", "-", "_", ".").Replace(spelt), host) {
			return token
		}
	}
	return ""
}

// String leaves out the query, which may hold a credential.
func (r request) String() string { return r.url.Host + r.url.Path }

// copyTo returns the address that answered, which relative references in the answer start from.
func (r request) copyTo(ctx context.Context, into io.Writer) (*url.URL, error) {
	if r.url.Scheme != "https" {
		return nil, fmt.Errorf("%s://%v is not https", r.url.Scheme, r)
	}
	resp, err := r.sendWithRetries(ctx)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", r, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, &statusError{r.String(), resp.Status, resp.StatusCode}
	}
	n, err := io.Copy(into, io.LimitReader(resp.Body, r.limit+1))
	if err != nil {
		return nil, fmt.Errorf("%v: %w", r, err)
	}
	if n > r.limit {
		return nil, fmt.Errorf("%v is larger than %d MiB", r, r.limit>>20)
	}
	return resp.Request.URL, nil
}

type statusError struct {
	address, status string
	code            int
}

func (e *statusError) Error() string { return e.address + ": " + e.status }

func (r request) sendWithRetries(ctx context.Context) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		resp, err := r.send(ctx)
		if attempt == attempts || !mayPass(resp, err) {
			return resp, err
		}
		if err == nil {
			resp.Body.Close()
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(retryPause * time.Duration(attempt*attempt)):
		}
	}
}

// mayPass reports whether another attempt could go better.
func mayPass(resp *http.Response, err error) bool {
	if err == nil {
		return resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode >= http.StatusInternalServerError
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && !errors.Is(err, errRedirect)
}

func (r request) send(ctx context.Context) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url.String(), nil)
	if err != nil {
		return nil, err
	}
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	client := &http.Client{Timeout: r.wait, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Scheme != "https" || len(via) >= maxRedirects {
			return errRedirect
		}
		if next.URL.Host != r.url.Host { // Go would pass it on to a subdomain
			next.Header.Del("Authorization")
		}
		return nil
	}}
	resp, err := client.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err
	}
	return resp, err
}

// fetchFile gets a small file that an answer refers to. Like the archives, it is not asked for with a token.
func fetchFile(ctx context.Context, base *url.URL, ref string) ([]byte, error) {
	at, err := base.Parse(ref)
	if err != nil {
		return nil, err
	}
	var body bytes.Buffer
	_, err = request{url: at, limit: maxDocument, wait: documentWait}.copyTo(ctx, &body)
	return body.Bytes(), err
}

// ask calls a registry's API, with the token that env has for its host. It also returns the address that answered.
func ask[T any](ctx context.Context, env []string, at *url.URL) (answer T, from *url.URL, err error) {
	var body bytes.Buffer
	// OpenTofu wants a port in the variable's name, which most shells cannot set.
	token := cmp.Or(tokenFor(env, at.Host), tokenFor(env, at.Hostname()))
	r := request{url: at, token: token, limit: maxDocument, wait: documentWait}
	from, err = r.copyTo(ctx, &body)
	refusal, _ := errors.AsType[*statusError](err)
	if refusal != nil && (refusal.code == http.StatusUnauthorized || refusal.code == http.StatusForbidden) {
		variable := tokenPrefix + strings.NewReplacer("-", "__", ".", "_").Replace(at.Hostname())
		return answer, nil, fmt.Errorf("%w; set %s to a token that the registry takes", err, variable)
	}
	if err != nil {
		return answer, nil, err
	}
	if err := json.Unmarshal(body.Bytes(), &answer); err != nil {
		return answer, nil, fmt.Errorf("%s does not answer as a registry does: %w", at.Host, err)
	}
	return answer, from, nil
}
