package serve

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/uapi/uapi/pravo/env"
)

// A Client calls one organisation's API.
type Client struct{ base, token string }

// NewClient refuses to send a token in the clear beyond loopback. With no organisation, it takes the token's.
func NewClient(api, token, org string) (*Client, error) {
	u, err := url.Parse(api)
	switch token = strings.TrimSpace(token); {
	case api == "" || token == "":
		return nil, errors.New("give the server and your token: --api and --token, or PRAVO_API_URL and PRAVO_API_TOKEN")
	case err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, errors.New("--api must be a URL such as https://pravo.example.net:8470")
	case u.Scheme == "http" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback():
		return nil, errors.New("plain HTTP is for loopback only; use https")
	case !strings.Contains(token, "."): // the whole of it would stand in the path
		return nil, errors.New("that is not a member's token, which has the form ORG.SECRET")
	}
	return &Client{strings.TrimSuffix(api, "/") + apiRoot + "/orgs/" + url.PathEscape(cmp.Or(org, env.OrgOf(token))), token}, nil
}

// In returns the path of something in an environment.
func In(name, path string) string { return "/environments/" + url.PathEscape(name) + path }

func send[In any](ctx context.Context, c *Client, method, path string, in In) (io.ReadCloser, error) {
	data, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	resp, err := (&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}).Do(req)
	if err != nil {
		return nil, err
	} else if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	refusal := new(env.Refusal)
	if json.NewDecoder(resp.Body).Decode(refusal) != nil || refusal.Message == "" {
		return nil, fmt.Errorf("%s %s: %s", method, req.URL.Redacted(), resp.Status)
	}
	return nil, refusal
}

// Call fails with an *env.Refusal if the server gives one.
func Call[Out, In any](ctx context.Context, c *Client, method, path string, in In) (out Out, _ error) {
	body, err := send(ctx, c, method, path, in)
	if err != nil {
		return out, err
	}
	defer body.Close()
	err = json.NewDecoder(body).Decode(&out)
	return out, err
}

// Run plans or applies, and passes on all but the last message.
func (c *Client) Run(ctx context.Context, name string, run env.Run, apply bool, tell func(env.Progress)) (*env.Pass, error) {
	body, err := send(ctx, c, http.MethodPost, In(name, map[bool]string{false: "/plan", true: "/apply"}[apply]), run)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	for lines := json.NewDecoder(body); ; {
		var p env.Progress
		switch err := lines.Decode(&p); {
		case err != nil:
			return nil, fmt.Errorf(`the run was cut off (%w), so the server starts nothing new; "pravo fleet status --env %s" shows how far it got`, err, name)
		case p.Refusal != nil:
			return nil, p.Refusal
		case p.Done != nil:
			return p.Done, nil
		}
		tell(p)
	}
}
