package provider

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/uapi/uapi/uapi/client"
)

// The id of an anonymous section is its position, and passes to a neighbour when an
// earlier section goes. So such a section is known by its content.

func (s section) sumOf(d document) string {
	content := s.content(d)
	maps.DeleteFunc(content, func(_ string, value json.RawMessage) bool {
		return value == nil || string(value) == "null"
	})
	return fmt.Sprintf("%x", sha256.Sum256(content.encode()))[:24]
}

// A lister returns the items of a collection.
type lister func(collection string) ([]document, error)

// locate returns the section that prior stands for, or nil.
func (s section) locate(x *exchange, prior values, list lister) (document, error) {
	named := prior.is("managed")
	// A raw listing needs a wider scope than one of its sections does.
	if _, raw := s.shape.(rawShape); s.singleton() || raw && named {
		d, err := x.get(stored(s.path(prior, prior.text("id"))))
		if err != nil || d != nil && s.matchesType(prior, d) {
			return d, err
		}
		if !prior.has(anonymousSum) {
			return nil, nil
		}
	}
	all, err := list(s.collection(prior))
	if err != nil {
		return nil, err
	}
	if d := s.byIDOrContent(prior, all); d != nil || named {
		return d, nil
	}
	return s.byLabel(x, prior, all), nil
}

// byIDOrContent prefers the section at prior's id. One that has been anonymous may be anywhere.
func (s section) byIDOrContent(prior values, all []document) document {
	id := string(toJSON(text(prior.text("id"))))
	wasAnonymous := prior.has(anonymousSum)
	sameContent := func(d document) bool { return !d.is("managed") && s.sumOf(d) == prior.text(anonymousSum) }
	idIsEnough := prior.is("managed") || !wasAnonymous
	for _, d := range all {
		if string(d["id"]) == id && (idIsEnough || sameContent(d)) && s.matchesType(prior, d) {
			return d
		}
	}
	for _, d := range all {
		if wasAnonymous && sameContent(d) && s.matchesType(prior, d) {
			return d
		}
	}
	return nil
}

// byLabel finds an anonymous section that has been edited, if it has a label of its own.
func (s section) byLabel(x *exchange, prior values, all []document) document {
	label := cmp.Or(prior.text("name"), prior.entries("options").text("name"))
	all = slices.DeleteFunc(slices.Clone(all), func(d document) bool {
		return d.is("managed") || !s.matchesType(prior, d) || d.text("name") != label
	})
	if label != "" && len(all) == 1 {
		return all[0]
	}
	x.diags.AddWarning("An anonymous section is lost", fmt.Sprintf(
		"No section of %s is like the one imported as %s. "+
			"If it was edited and not deleted, import it again, or the next apply adds a second.",
		s.collection(prior), prior.text("id")))
	return nil
}

// adopt names the section as the plan saw it, wherever it has moved to. Other writes
// of the same apply can move it again.
func (s section) adopt(x *exchange, c change) (document, error) {
	id := s.idFor(values{"id": c.config["id"], "proto": c.prior["proto"], "type": c.prior["type"]})
	body := document{"id": toJSON(text(id))}
	for range 20 {
		d, err := s.locate(x, c.prior, x.list)
		if err != nil {
			return nil, err
		}
		if d == nil || d.is("managed") || s.sumOf(d) != c.prior.text(anonymousSum) {
			break
		}
		path := stored(s.path(c.prior, d.text("id")) + "/adopt")
		d, err = x.do(request{method: http.MethodPost, path: path, body: body, etag: etagOf(d)})
		if !isNotFound(err) && client.Code(err) != "precondition_failed" {
			return d, err
		}
	}
	return nil, errChanged
}
