package provider

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/uapi/uapi/uapi/client"
)

// The id of an anonymous section is its position, and passes to a neighbour when an
// earlier section goes. So such a section is known by its content.

// sumOf takes an option of a raw section by its keyed digest, as it may be a secret.
func sumOf(d document) string {
	content := maps.Clone(d)
	maps.DeleteFunc(content, func(name string, _ json.RawMessage) bool {
		return name == "id" || name == "etag" || name == ".etag" || strings.HasSuffix(name, "_digest") ||
			d[".digests"] != nil && name[0] != '.' || string(d[name]) == "null"
	})
	return fmt.Sprintf("%x", sha256.Sum256(content.encode()))[:24]
}

// locate returns the section that prior stands for, or nil.
func (s section) locate(x *exchange, prior values, list func(collection string) ([]document, error)) (document, error) {
	id, named := prior.text("id"), prior.is("managed")
	// A raw listing needs a wider scope than one of its sections does.
	if _, raw := s.shape.(rawShape); s.singleton() || raw && named {
		if d, err := x.get(stored(s.path(prior, id))); err != nil || d != nil && s.holds(prior, d) {
			return d, err
		} else if !prior.has(anonymousSum) {
			return nil, nil
		}
	}
	all, err := list(s.collection(prior))
	if err != nil {
		return nil, err
	}
	quoted := string(toJSON(text(id)))
	here := func(d document) bool { return string(d["id"]) == quoted }
	alike := func(d document) bool { return !d.is("managed") && sumOf(d) == prior.text(anonymousSum) }
	tests := []func(document) bool{func(d document) bool { return here(d) && (named || !prior.has(anonymousSum) || alike(d)) }}
	if prior.has(anonymousSum) {
		tests = append(tests, alike)
	}
	for _, test := range tests {
		if i := slices.IndexFunc(all, func(d document) bool { return test(d) && s.holds(prior, d) }); i >= 0 {
			return all[i], nil
		}
	}
	if named {
		return nil, nil
	}
	return s.byLabel(x, prior, all), nil
}

// byLabel finds an anonymous section that has been edited, if it has a label of its own.
func (s section) byLabel(x *exchange, prior values, all []document) document {
	label := cmp.Or(prior.text("name"), prior.entries("options").text("name"))
	all = slices.DeleteFunc(slices.Clone(all), func(d document) bool { return d.is("managed") || !s.holds(prior, d) || d.text("name") != label })
	if label != "" && len(all) == 1 {
		return all[0]
	}
	x.diags.AddWarning("An anonymous section is lost", fmt.Sprintf(
		"No section of %s is like the one imported as %s. If it was edited and not deleted, import it again, or the next apply adds a second.",
		s.collection(prior), prior.text("id")))
	return nil
}

// adopt names the section as the plan saw it, wherever it has moved to. Other writes
// of the same apply can move it again.
func (s section) adopt(x *exchange, c change) (document, error) {
	body := document{"id": toJSON(text(s.idFor(values{"id": c.config["id"], "proto": c.prior["proto"], "type": c.prior["type"]})))}
	for range 20 {
		d, err := s.locate(x, c.prior, x.list)
		if err != nil {
			return nil, err
		}
		if d == nil || d.is("managed") || sumOf(d) != c.prior.text(anonymousSum) {
			break
		}
		d, err = x.do(request{http.MethodPost, stored(s.path(c.prior, d.text("id")) + "/adopt"), body, etagOf(d)})
		if !gone(err) && client.Code(err) != "precondition_failed" {
			return d, err
		}
	}
	return nil, errChanged
}
