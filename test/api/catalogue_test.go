package api

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/lifecycle"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestEveryResourceIsCreatedReadUpdatedAndDeleted(t *testing.T) {
	t.Parallel()
	for version, catalogue := range map[string][]*resources.Resource{"v3": resources.All(), "v2": resources.V2()} {
		// Most writes wait for a service to run steadily, so several routers share the catalogue.
		for part := range slices.Chunk(catalogue, 16) {
			t.Run(version+" from "+part[0].Path, func(t *testing.T) {
				r := lifecycle.Prepare(rig.Started(t))
				c := r.Caller
				if version == "v2" {
					c = c.V2()
				}
				c = documented(c)
				for _, resource := range part {
					l, ok := lifecycle.All[resource.Path]
					switch {
					case !ok:
						t.Errorf("%s has no lifecycle", resource.Path)
					case resource.Singleton():
						update(l, c, resource, "")
					default:
						live(l, c, resource)
					}
				}
			})
		}
	}
}

func live(l lifecycle.Lifecycle, c *rig.Caller, resource *resources.Resource) {
	r, path, id := c.Router, "/"+resource.Path, lifecycle.IDOf(resource, "made")
	if r.Parsed(resource.Package).Section(id) != nil {
		c.Call("DELETE", path+"/"+id, "").Want(204)
	}
	before := r.Files()
	stored := func() string { return strings.Join(r.Options(resource.Package, id), " ") }

	made := c.Call("POST", path, `{"id":"`+id+`",`+l.Create+`}`).OK()
	check.Equal(r.T, path+" created", stored(), l.Created)
	check.Equal(r.T, path+" read", c.Get(path+"/"+id).OK().Has("ETag", made.Header.Get("ETag")).Body, made.Body)
	shows(made, resource, l.Create)
	check.Contains(r.T, strings.Join(c.Get(path).IDs(), " "), id)

	update(l, c, resource, id)
	c.Call("PUT", path+"/"+id, "{"+l.Create+"}").OK()
	check.Equal(r.T, path+" replaced", stored(), l.Created)

	c.Call("DELETE", path+"/"+id, "").Want(204)
	c.Get(path+"/"+id).Refused(404, "not_found")
	r.WantFiles(before)
}

// update checks that a PATCH stores one option, and leaves every other alone.
func update(l lifecycle.Lifecycle, c *rig.Caller, resource *resources.Resource, id string) {
	r, path := c.Router, "/"+resource.Path+"/"+id
	path = strings.TrimSuffix(path, "/")
	section := rig.Decode[rig.Identified](c.Get(path).OK()).ID
	option, _, _ := strings.Cut(l.Patched, "=")
	want := slices.DeleteFunc(r.Options(resource.Package, section), func(o string) bool { return strings.HasPrefix(o, option+"=") })

	c.Call("PATCH", path, "{"+l.Patch+"}").OK().Has("X-Reload-Status", statusInSandbox(resource))
	check.Equal(r.T, path+" patched", slices.Sorted(slices.Values(r.Options(resource.Package, section))), slices.Sorted(slices.Values(append(want, l.Patched))))
	shows(c.Get(path).OK(), resource, l.Patch)
}

// statusInSandbox allows for unbound being stopped there.
func statusInSandbox(resource *resources.Resource) string {
	if len(resource.Reloads) == 1 && strings.TrimSuffix(resource.Reloads[0], "?") == "unbound" {
		return "no_reload"
	}
	return "ok"
}

// shows checks that an answer repeats each plain member that was sent, unless that is secret.
func shows(a rig.Answer, resource *resources.Resource, members string) {
	a.T.Helper()
	got := rig.Decode[map[string]json.RawMessage](a)
	spaceless := cmp.Transformer("compact", func(raw json.RawMessage) string { return string(rig.Encode(a.T, raw)) })
	for name, want := range rig.Decode[map[string]json.RawMessage](rig.Answer{T: a.T, Body: "{" + members + "}"}) {
		if slices.ContainsFunc(resource.Fields, func(f resources.Field) bool { return f.Name == name && f.Secret }) {
			check.Lacks(a.T, a.Body, string(want))
			name, want = "has_"+name, json.RawMessage("true")
		}
		if want[0] != '{' && !cmp.Equal(got[name], want, spaceless) {
			a.T.Errorf("%s: %s is %s, want %s", a.Request, name, got[name], want)
		}
	}
}
