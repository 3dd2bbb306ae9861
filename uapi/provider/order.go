package provider

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
)

// An order keeps some sections of a collection in sequence. It is a resource of its
// own, so that the sections can still be written all at once.
type order struct{ resource *resources.Resource }

// maxBatch is the most operations that the router takes at once.
const maxBatch = 50

func (o order) describe() description {
	return description{
		name:       o.resource.TypeName() + "_order",
		doc:        "The order of some `" + o.resource.TypeName() + "` sections. Others may stand between them.",
		permanent:  true,
		attributes: []attribute{input("ids", stringList, required, "The sections, first to last.")},
	}
}

func (o order) validate(config values) (faults resources.Invalid) {
	ids := config.texts("ids")
	for i, id := range ids {
		field := fmt.Sprintf("ids[%d]", i)
		switch {
		case id == "": // not known yet
		case !uci.ValidName(id) || uci.LooksAnonymous(id):
			faults.Add(field, resources.InvalidFormat,
				"must be the id of a named section; import an anonymous one to give it a name")
		case slices.Index(ids, id) < i:
			faults.Add(field, resources.Conflict, "is listed twice")
		}
	}
	return faults
}

func idsOf(all []document) []string {
	ids := make([]string, len(all))
	for i, d := range all {
		ids[i] = d.text("id")
	}
	return ids
}

// find takes an import id that lists the sections, with commas. A data source lists them all.
func (o order) find(x *exchange, keys values) (values, error) {
	all, err := x.list("/" + o.resource.Path)
	ids := idsOf(all)
	if keys.has("id") {
		ids = among(ids, strings.Split(keys.text("id"), ","))
	}
	return values{"id": text(o.resource.Path), "ids": texts(ids)}, err
}

func among(all, wanted []string) []string {
	return slices.DeleteFunc(all, func(id string) bool { return !slices.Contains(wanted, id) })
}

func (o order) read(x *exchange, prior values) (values, error) {
	all, err := x.listCached("/" + o.resource.Path)
	state := maps.Clone(prior)
	state["ids"] = texts(among(idsOf(all), prior.texts("ids")))
	return state, err
}

func (o order) write(x *exchange, c change) (values, error) {
	all, err := x.list("/" + o.resource.Path)
	if err != nil {
		return nil, err
	}
	moves, err := o.moves(idsOf(all), c.config.texts("ids"))
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(moves, maxBatch) {
		operations, err := json.Marshal(batch)
		if err != nil {
			return nil, err
		}
		body := document{"operations": operations}
		if _, err := x.do(request{method: http.MethodPost, path: "/batch", body: body}); err != nil {
			return nil, err
		}
	}
	return values{"id": text(o.resource.Path)}, nil
}

// moves returns the operations of a batch that bring the ids now into the order wanted.
// It moves only the sections that stand too early.
func (o order) moves(now, want []string) ([]document, error) {
	var moves []document
	for i, id := range want {
		at := slices.Index(now, id)
		if at < 0 {
			return nil, resources.Invalid{{
				Field:   fmt.Sprintf("ids[%d]", i),
				Code:    resources.Conflict,
				Message: "names no section of " + o.resource.Path,
			}}
		}
		if i > 0 && at < slices.Index(now, want[i-1]) {
			now = slices.Delete(now, at, at+1)
			now = slices.Insert(now, slices.Index(now, want[i-1])+1, id)
			moves = append(moves, document{
				"method": toJSON(text(http.MethodPatch)),
				"path":   toJSON(text(under("/"+o.resource.Path, id))),
				"after":  toJSON(text(want[i-1])),
			})
		}
	}
	return moves, nil
}

func (order) remove(*exchange, values) error { return nil }
