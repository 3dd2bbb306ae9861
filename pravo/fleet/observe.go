package fleet

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/paging"
	"github.com/uapi/uapi/openwrt/crontab"
	"github.com/uapi/uapi/openwrt/sshkeys"
	"github.com/uapi/uapi/uapi/client"
)

// An observation is the router's answers for all that a manifest has, a collection at a time.
// It does not plan: it shows that nothing has changed since the last plan, and which sections exist.
type observation map[string][][]byte // pages by path

// A section is one item of a listing, in the stored view.
type section map[string]json.RawMessage

func (s section) text(name string) (text string) {
	_ = json.Unmarshal(s[name], &text) // anything else is ""
	return text
}

// member follows a dotted path. It spells the value as a leaf does.
func (s section) member(path string) string {
	if holder, key, nested := strings.Cut(path, "."); nested {
		var inner section
		_ = json.Unmarshal(s[holder], &inner) // anything else is empty
		s, path = inner, key
	}
	var text string
	var items []string
	switch value := s[path]; {
	case value == nil || string(value) == "null":
		return "null"
	case json.Unmarshal(value, &text) == nil:
		return quote(text)
	case json.Unmarshal(value, &items) == nil:
		return quote(items)
	default:
		return string(value)
	}
}

// options is for a raw section.
func (s section) options() []string {
	var digests section
	_ = json.Unmarshal(s[".digests"], &digests) // it names every option
	return slices.Sorted(maps.Keys(digests))
}

func (s section) anonymous() bool { return string(s["managed"]) == "false" }

// itemID is the router's id of something that is not a section or a file.
func (r *Resource) itemID() string {
	switch r.kind.name {
	case "AuthorizedKey":
		key, _ := sshkeys.ParseKey(r.text("key")) // it has been checked
		return key.ID()
	case "CronJob":
		return crontab.Job{Schedule: r.text("schedule"), Command: r.text("command")}.ID()
	case "SystemPassword":
		return r.text("user")
	case "Package", "PackageFeed", "Service":
		return r.Name
	default:
		return ""
	}
}

// listing is the path that shows a resource, or "" for one that is asked for by name.
func (r *Resource) listing() string {
	switch k := r.kind; {
	case k.resource != nil:
		return storedPath("/" + k.resource.Path)
	case k.name == "UciSection":
		return storedPath("/raw/" + r.text("package"))
	case k.name == "SystemPassword":
		return "/system/password/" + url.PathEscape(r.itemID())
	default:
		return map[string]string{
			"Package": "/packages/installed", "PackageFeed": "/packages/feeds", "AuthorizedKey": "/system/authorized_keys", "CronJob": "/system/cron_jobs",
		}[k.name]
	}
}

func storedPath(path string) string { return path + "?view=stored&limit=500" }

// askedAtOnce keeps a request within the router's limit on headers.
const askedAtOnce = 40

// listings returns the requests that observe a manifest.
func (m *Manifest) listings() []string {

	paths, named := map[string]bool{}, map[string][]string{}
	for _, r := range m.Resources {
		switch r.kind.name {
		case "File":
			named["/files?"] = append(named["/files?"], "path="+url.QueryEscape(r.text("path")))
		case "Service":
			named["/services?"] = append(named["/services?"], "name="+url.QueryEscape(r.Name))
		default:
			paths[r.listing()] = true
		}
	}
	for prefix, all := range named {
		for some := range slices.Chunk(all, askedAtOnce) {
			paths[prefix+strings.Join(some, "&")] = true
		}
	}
	if delete(paths, ""); len(paths) == 0 {
		return []string{"/healthz"} // a pass must still learn whether the router answers
	}
	return slices.Sorted(maps.Keys(paths))
}

func observe(ctx context.Context, router *client.Client, paths []string) (observation, error) {
	o := observation{}
	for _, path := range paths {
		err := paging.Walk(path, func(page string) (http.Header, error) {
			resp, err := router.Do(ctx, client.Request{Method: http.MethodGet, Path: page})
			if err != nil {
				return nil, err
			}
			o[path] = append(o[path], resp.Body)
			return resp.Header, nil
		})
		harmless := client.Code(err) == "not_found" || path == "/healthz" && isDegraded(err)
		if err != nil && !harmless {
			return nil, err
		}
	}
	return o, nil
}

func saltOf(ctx context.Context, router *client.Client) (string, error) {
	resp, err := router.Do(ctx, client.Request{Method: http.MethodGet, Path: "/auth/salt"})
	if err != nil {
		return "", err
	}
	var answer struct{ Salt string }
	err = json.Unmarshal(resp.Body, &answer)
	return answer.Salt, err
}

// offline tells a router that does not answer from one that refuses, or is another.
func offline(err error) bool {
	_, refused := errors.AsType[*client.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !refused && !untrusted && !errors.Is(err, client.ErrWrongCertificate) && !errors.Is(err, context.Canceled)
}

func (o observation) sum(instructions string) string {
	sum := sha256.New()
	fmt.Fprintln(sum, instructions)
	for _, path := range slices.Sorted(maps.Keys(o)) {
		for _, page := range o[path] {
			sum.Write(page)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// sections returns the items of a listing, or its one object.
func (o observation) sections(path string) (all []section) {
	for _, page := range o[path] {
		var many []section
		var one section
		if json.Unmarshal(page, &many) == nil {
			all = append(all, many...)
		} else if json.Unmarshal(page, &one) == nil {
			all = append(all, one)
		}
	}
	return all
}

// isDegraded reports whether err is the answer of a router that works, and has something wrong with it.
func isDegraded(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status == http.StatusServiceUnavailable && strings.Contains(refusal.Body, `"degraded"`)
}
