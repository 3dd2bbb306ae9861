package provider

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/oklog/ulid/v2"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/client"
)

// A section is the life of a uci section, whether the catalogue models it or not.
//
// One that was created or imported is managed whole: an option that the configuration
// lacks is drift, unless it is a later field or extra. Of one that was taken over, only the
// configured options are.
type section struct{ shape }

// A shape maps one type of section to attributes.
type shape interface {
	describe() description
	// collection is the path of the section's list, or of the singleton.
	collection(v values) string
	singleton() bool
	newID(config values, ulid string) string
	// matchesType is false of a listed section of another type.
	matchesType(v values, d document) bool
	// content returns the members by which an anonymous section is known.
	content(d document) document
	// refresh brings the options in state up to date. With whole, it adds those that state lacks.
	refresh(state values, d document, whole bool)
	// edits returns what to send, and the secrets to remove.
	edits(c change) (body document, cleared []string)
	// dropped names the options that the configuration no longer has.
	dropped(c change) []string
	// results returns the computed attributes after a write.
	results(c change, d document) values
}

func sectionAttributes(singleton bool) []attribute {
	managed := output("managed", tftypes.Bool, "False for an anonymous section, which the next apply gives a name.")
	etag := output("etag", tftypes.String, "Version of the section.")
	if singleton {
		id := output("id", tftypes.String, "Name of the section.")
		return []attribute{id.with(stable), managed, etag}
	}
	id := attributeOf(&resources.Field{
		Name:   "id",
		Format: resources.GivenID,
		Doc:    "Name of the section. Unset, one is made up. If the router has the section already, it is taken over.",
	})
	lazy := input("lazy_adoption", tftypes.Bool, optional|local,
		"Leave an anonymous section as it is until something else in it changes.")
	return []attribute{id.with(computed | stable | replacing), managed, etag, lazy}
}

func (s section) path(v values, id string) string {
	if s.singleton() {
		return s.collection(v)
	}
	return under(s.collection(v), id)
}

func (s section) find(x *exchange, keys values) (values, error) {
	d, err := x.get(stored(s.path(keys, keys.text("id"))))
	if d == nil {
		return nil, err
	}
	return s.stateFrom(keys, d, true), nil
}

func (s section) read(x *exchange, prior values) (values, error) {
	d, err := s.locate(x, prior, x.listCached)
	if d == nil {
		return nil, err
	}
	return s.stateFrom(prior, d, prior.text("origin") != takenOver), nil
}

func (s section) stateFrom(prior values, d document, whole bool) values {
	state := maps.Clone(prior)
	s.refresh(state, d, whole)
	maps.Copy(state, identity(d))
	if !d.is("managed") {
		state[anonymousSum] = text(s.sumOf(d))
	}
	return state
}

func identity(d document) values {
	return values{"id": text(d.text("id")), "managed": flag(d.is("managed")), "etag": text(etagOf(d))}
}

func etagOf(d document) string { return cmp.Or(d.text(".etag"), d.text("etag")) }

func (s section) plan(c change, planned values) {
	planned["managed"] = flag(true)
	if c.prior != nil && !c.prior.is("managed") && !c.config.has("id") {
		planned["id"] = unknown(tftypes.String)
	}
}

func (s section) write(x *exchange, c change) (values, error) {
	var d document
	var err error
	origin := takenOver
	switch {
	case c.prior != nil:
		d, err = s.update(x, c)
	case s.singleton():
		d, err = s.patch(x, c, "", "")
	default:
		d, origin, err = s.create(x, c)
	}
	if err != nil {
		return nil, err
	}
	results := s.results(c, d)
	maps.Copy(results, identity(d))
	results["origin"] = text(origin)
	return results, nil
}

// idFor chooses the name here, so that no repeat of a request can make a second section.
func (s section) idFor(config values) string {
	fresh := strings.ToLower(ulid.MustNew(ulid.Now(), rand.Reader).String())
	return cmp.Or(config.text("id"), s.newID(config, fresh))
}

func (s section) create(x *exchange, c change) (_ document, origin string, _ error) {
	id := s.idFor(c.config)
	if c.config.has("id") {
		d, err := x.get(stored(s.path(c.config, id)))
		if err != nil {
			return nil, "", err
		}
		if d != nil && s.matchesType(c.config, d) {
			d, err = s.patch(x, c, id, "")
			return d, takenOver, err
		}
	}
	body, _ := s.edits(c)
	body["id"] = toJSON(text(id))
	d, err := x.do(request{method: http.MethodPost, path: stored(s.collection(c.config)), body: body})
	if err != nil && x.repeated {
		// A restart of the daemon forgets the idempotency key.
		if made, _ := x.get(stored(s.path(c.config, id))); made != nil && s.matchesType(c.config, made) {
			return made, created, nil
		}
	}
	return d, created, err
}

func (s section) patch(x *exchange, c change, id, etag string) (document, error) {
	body, cleared := s.edits(c)
	path := stored(s.path(c.config, id))
	if cleared != nil {
		path += "&clear=" + strings.Join(cleared, ",")
	}
	return x.do(request{method: http.MethodPatch, path: path, body: body, etag: etag})
}

func (s section) update(x *exchange, c change) (d document, err error) {
	err = s.writeIfMatch(x, c, func(id, etag string) (err error) {
		d, err = s.patch(x, c, id, etag)
		return err
	})
	if err == nil && (c.prior.text("origin") == takenOver || x.window != "") {
		removed := slices.Concat(c.prior.texts(removedOptions), s.dropped(c))
		c.prior[removedOptions] = texts(slices.Compact(slices.Sorted(slices.Values(removed))))
	}
	return d, err
}

func (s section) remove(x *exchange, prior values) error {
	c := change{prior: prior, config: values{}}
	return s.writeIfMatch(x, c, func(id, etag string) (err error) {
		if s.singleton() { // its options go, and the section stays
			_, err = s.patch(x, c, id, etag)
		} else {
			_, err = x.do(request{method: http.MethodDelete, path: s.deletePath(prior, id), etag: etag})
		}
		return err
	})
}

// deletePath lets a replacement, which begins with a delete, go ahead while other sections name this one.
func (s section) deletePath(prior values, id string) string {
	path := s.path(prior, id)
	if _, raw := s.shape.(rawShape); raw {
		return stored(path) // only that view has an ETag
	}
	if !prior.is(destroying) {
		return path + "?replacing=1"
	}
	return path
}

var errChanged = errors.New("it has changed on the router since the plan; plan again")

// writeIfMatch runs a write with If-Match. When that fails it tries again, unless
// someone has changed what the plan showed.
func (s section) writeIfMatch(x *exchange, c change, write func(id, etag string) error) error {
	if !c.prior.is("managed") {
		d, err := s.adopt(x, c)
		if err != nil {
			return err
		}
		maps.Copy(c.prior, identity(d))
	}
	now := c.prior
	for range 5 {
		err := write(now.text("id"), now.text("etag"))
		if client.Code(err) != "precondition_failed" {
			return err
		}
		d, err := x.do(request{method: http.MethodGet, path: stored(s.path(c.prior, now.text("id")))})
		if err != nil {
			return err
		}
		now = s.stateFrom(c.prior, d, c.prior.text("origin") != takenOver)
		if name := s.changedByOthers(c, now); name != "" {
			return fmt.Errorf("%s: %w", name, errChanged)
		}
	}
	return errChanged
}

// changedByOthers names an attribute that is now neither as the plan saw it nor as it is configured, or is "".
// What the configuration asks for may be our own write, whose answer was lost.
func (s section) changedByOthers(c change, now values) string {
	for _, a := range s.describe().attributes {
		found, wanted := now[a.name], c.config[a.name]
		asConfigured := same(found, wanted) || empty(found) && empty(wanted)
		if !a.is(computed|local) && !asConfigured && !same(found, c.prior[a.name]) {
			return a.name
		}
	}
	return ""
}
