package older

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
)

// A script is the requests that make a transaction's edits of uci:
//
//	first: those that name a section by an id that a removal would shift
//	writes: deletes, updates and creates, in an order in which each is valid by itself
//	moves, which depend on the order in which the creates were made
type script struct {
	*Daemon
	sheets        []sheet
	first, writes []request
}

func (d *Daemon) scriptOf(now *transact.State, edits []transact.SectionEdit) (*script, error) {
	byPackage := map[string][]transact.SectionEdit{}
	for _, e := range edits {
		byPackage[e.Package] = append(byPackage[e.Package], e)
	}
	s := &script{Daemon: d}
	for _, pkg := range slices.Sorted(maps.Keys(byPackage)) {
		sheet, err := sheetOf(pkg, now.Packages[pkg], byPackage[pkg])
		if err != nil {
			return nil, err
		}
		s.sheets = append(s.sheets, sheet)
		if err := s.addSheet(sheet); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(s.writes, func(a, b request) int { return cmp.Compare(a.rank, b.rank) })
	return s, nil
}

func (s *script) addSheet(sheet sheet) error {
	// From the end, so that no removal shifts the id of the next.
	for _, it := range slices.Backward(sheet.read) {
		if it.next == nil {
			if err := s.addDelete(it, sheet); err != nil {
				return fmt.Errorf("section %s: %w", it, err)
			}
		}
	}
	removals := s.first
	s.first = nil
	for _, it := range sheet.wanted {
		if err := s.addWrite(it); err != nil {
			return fmt.Errorf("section %s: %w", it, err)
		}
	}
	s.first = append(s.first, removals...)
	return nil
}

func (s *script) mayRaw(it *item) bool { return s.may(scopes.ReadWrite, it.pkg.Scopes(it.typ())...) }

// isTyped reports whether a section may go through the routes of its resource.
func (s *script) isTyped(it *item) bool { return !it.raw && s.models(it.resource()) }

// needRaw tells a token that may not write the section at all from one that a newer daemon would let.
func (s *script) needRaw(it *item, what string) error {
	needed := it.pkg.Scopes(it.typ())
	switch r := it.resource(); {
	case s.mayRaw(it):
		return nil
	case it.raw || r == nil || !s.may(scopes.ReadWrite, r.Scope()):
		return s.mayWrite(needed...)
	default:
		return s.errNeedsRaw(what, needed)
	}
}

func (it *item) rawPath(id string) string { return "/raw/" + string(it.pkg) + "/" + id }

func (it *item) typedPath(id string) string {
	if it.resource().Singleton() {
		return "/" + it.resource().Path
	}
	return "/" + it.resource().Path + "/" + id
}

func (s *script) addDelete(it *item, sheet sheet) error {
	remove := request{Method: http.MethodDelete, item: it, rank: rankOfDelete(it, sheet)}
	switch typed := s.isTyped(it) && !it.resource().Singleton(); {
	case typed && !it.old.Anonymous:
		remove.Path, remove.batches = it.typedPath(it.id), true
	case typed && !s.mayRaw(it):
		// Only a section that has a name can be deleted there.
		it.name = "pravo_" + it.id
		s.first = append(s.first, s.adopt(it))
		remove.Path, remove.batches = it.typedPath(it.name), true
	case !s.mayRaw(it):
		return s.needRaw(it, "delete it")
	case it.old.Anonymous:
		remove.Path = it.rawPath(it.id)
		s.first = append(s.first, remove)
		return nil
	default:
		remove.Path = it.rawPath(it.id)
	}
	s.writes = append(s.writes, remove)
	return nil
}

func (s *script) adopt(it *item) request {
	path := it.rawPath(it.id)
	if s.isTyped(it) && !it.resource().Singleton() {
		path = it.typedPath(it.id)
	}
	return request{Method: http.MethodPost, Path: path + "/adopt", Body: members{"id": toJSON(it.name)}, item: it}
}

func (s *script) addWrite(it *item) error {
	changes := it.old == nil || it.old.Type != it.next.Type || len(it.changed()) > 0
	if err := s.settleName(it, changes); err != nil || !changes {
		return err
	}
	for _, name := range it.changed() {
		if o, _ := it.next.Option(name); !utf8.ValidString(strings.Join(o.Values, " ")) {
			return s.errTooOld("store option " + name + ", which is not UTF-8")
		}
	}
	write, typed := s.typedWrite(it)
	if !typed {
		if it.old != nil && it.old.Type != it.next.Type {
			return s.errTooOld("change its type")
		}
		if err := s.needRaw(it, "write "+strings.Join(it.changed(), ", ")); err != nil {
			return err
		}
		write = rawWrite(it)
	}
	write.item, write.rank = it, rankOfWrite(it)
	if !typed && it.old != nil && it.name == "" {
		s.first = append(s.first, write)
	} else {
		s.writes = append(s.writes, write)
	}
	return nil
}

// settleName gives a section its name, and adopts it if need be. No route makes an anonymous section, and only
// the raw ones change one.
func (s *script) settleName(it *item, changes bool) error {
	singleton := it.resource() != nil && it.resource().Singleton()
	switch {
	case !it.next.Anonymous:
		it.name = it.next.Name
	case it.old == nil:
		it.name = cmp.Or(it.spare, it.next.Type)
	case (changes || it.moved) && s.isTyped(it) && !singleton && !s.mayRaw(it):
		it.name = it.spare
	}
	switch {
	case it.old == nil || it.name == "" || it.name == it.old.Name:
		return nil
	case !it.old.Anonymous:
		return s.errTooOld("rename " + it.old.Name)
	case singleton || !s.isTyped(it):
		if err := s.needRaw(it, "name it"); err != nil {
			return err
		}
	}
	s.first = append(s.first, s.adopt(it))
	return nil
}

func rawWrite(it *item) request {
	body := members{}
	for _, name := range it.changed() {
		if o, _ := it.next.Option(name); o.List {
			body[name] = toJSON(o.Values)
		} else {
			body[name] = toJSON(it.next.Get(name)) // "" unsets it
		}
	}
	if it.old != nil {
		return request{Method: http.MethodPatch, Path: it.rawPath(cmp.Or(it.name, it.id)), Body: body}
	}
	body["id"], body[".type"] = toJSON(it.name), toJSON(it.next.Type)
	return request{Method: http.MethodPost, Path: "/raw/" + string(it.pkg), Body: body}
}

// typedWrite reports false unless the daemon has a field for all that changes. It is preferred, as it is validated.
func (s *script) typedWrite(it *item) (request, bool) {
	r := it.resource()
	if !s.isTyped(it) || it.name == "" && !r.Singleton() {
		return request{}, false
	}
	write := request{Method: http.MethodPatch, Path: it.typedPath(it.name), Body: members{}, batches: true}
	was, is := resources.Values{}, r.Stored(it.next)
	switch made, _ := r.Compose(nil, nil); {
	case it.old != nil:
		was = r.Stored(it.old)
	case !r.Singleton():
		write.Method, write.Path, write.Body["id"] = http.MethodPost, "/"+r.Path, toJSON(it.name)
	case made.Name != it.name:
		return request{}, false
	}
	left, query := it.changed(), url.Values{}
	for i := range r.Fields {
		f := &r.Fields[i]
		value, later := is[f.Name], f.LaterFor(cmp.Or(it.next.Get("proto"), "none"))
		_, isSet := it.next.Option(f.StoredAs())
		// Of two fields that share an option, one is sent.
		if slices.Equal(was[f.Name], value) || value == nil && isSet || is[f.NameOf()] != nil {
			continue
		}
		switch {
		case later && !s.hasLater():
			return request{}, false
		case f.Secret && value == nil:
			query.Add("clear", f.Name)
		case later && it.old == nil && slices.Equal(value, []string{f.Default}):
			query.Set("view", "stored") // it would not be stored otherwise
			fallthrough
		default:
			write.Body.setField(f, value)
		}
		left = slices.DeleteFunc(left, func(option string) bool { return option == f.StoredAs() })
	}
	if len(query) > 0 {
		write.Path, write.batches = write.Path+"?"+query.Encode(), false
	}
	return write, len(left) == 0
}
