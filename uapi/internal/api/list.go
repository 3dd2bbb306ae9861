package api

import (
	"net/http"
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/uapi/internal/problem"
)

// A listing is a collection, rendered once for each version of its package.
type listing struct {
	items []item
	// whole is the answer that has them all. Requests share it.
	whole []byte
}

// An item is a section, with its JSON as it is sent when it has no runtime.
type item struct {
	*uci.Section
	spaced []byte
}

func (e *endpoint) render(p *uci.Package) (l listing) {
	for _, s := range e.resource.Sections(p) {
		l.items = append(l.items, item{s, appendSpaced(nil, e.resource.View(s).AppendTo(nil, nil))})
	}
	l.whole = join(l.items)
	// Each item then points into the whole answer, so that its bytes are kept only once.
	rest := l.whole[len("[ "):]
	for i := range l.items {
		size := len(l.items[i].spaced)
		l.items[i].spaced = rest[:size]
		rest = rest[size+len(", "):]
	}
	return l
}

func join(items []item) []byte {
	size := len("[ ]\n")
	for _, it := range items {
		size += len(it.spaced) + len(", ")
	}
	b := append(make([]byte, 0, size), '[')
	for i, it := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(append(b, ' '), it.spaced...)
	}
	return append(b, " ]\n"...)
}

func (e *endpoint) list(req *request) (*response, error) {
	p, err := e.configs.Read(e.resource.Package)
	if err != nil {
		return nil, err
	}
	return e.showList(req, p)
}

func (e *endpoint) showList(req *request, p *uci.Package) (resp *response, err error) {
	all := e.listing.Get(p, e.render)
	items := all.items
	switch managed := req.query.Get("managed"); managed {
	case "true", "false":
		named := managed == "true"
		items = slices.DeleteFunc(slices.Clone(items), func(it item) bool { return it.Anonymous == named })
	case "":
	default:
		return nil, problem.BadRequest.New("managed must be true or false")
	}
	resp = e.noteShadows(emptyResponse(http.StatusOK), e.resource.Package)
	if items, err = paginate(req, items, func(it item) string { return it.Name }, resp.header); err != nil {
		return nil, err
	}
	rerender := e.runtime != nil || req.stored()
	if rerender {
		items = slices.Clone(items)
		for i, it := range items {
			compact, _ := e.view(req, it.Section)
			items[i].spaced = appendSpaced(nil, compact)
		}
	}
	resp.body = all.whole
	if rerender || len(items) < len(all.items) {
		resp.body = join(items)
	}
	return resp, nil
}
