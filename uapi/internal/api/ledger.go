package api

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/scopes"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

// objectScopes returns those that an entry needs, which are its object's. What a fleet first found holds only
// digests, and goes by seesBaseline.
func objectScopes(object string) (needed []scopes.Path, known bool) {
	kind, name, _ := strings.Cut(object, " ")
	switch kind {
	case ledger.SectionObject:
		words := strings.Fields(name)
		if len(words) != 3 || !validPackage(words[0]) {
			return nil, false
		}
		return sectionScopes(resources.Raw(words[0]), words[1]), true
	case ledger.FileObject:
		return []scopes.Path{touched.Files}, true
	case ledger.KeyObject:
		return []scopes.Path{touched.Keys}, true
	case ledger.CronJobObject:
		return []scopes.Path{touched.CronJobs}, true
	case ledger.ServiceObject:
		return []scopes.Path{touched.Services}, true
	case ledger.PackageObject:
		return []scopes.Path{touched.Packages}, true
	case ledger.FeedObject:
		return []scopes.Path{touched.Feeds}, true
	case ledger.PasswordObject, ledger.UserObject:
		return []scopes.Path{touched.Passwords}, true
	default:
		return nil, kind == ledger.Found
	}
}

// seesBaseline is false of what a fleet first found in a place that the token may not read. Its digests would let
// the token test guesses, and a write would let it pass an addition off as found.
func (req *request) seesBaseline(object string) bool {
	switch place, isBaseline := strings.CutPrefix(object, ledger.Found+" "); {
	case !isBaseline, place == "@packages": // any read gives the names of the packages
		return true
	case place == "@"+transact.Keys:
		return req.may(scopes.Read, touched.Keys)
	case place == "@"+transact.CronJobs:
		return req.may(scopes.Read, touched.CronJobs)
	default:
		return req.mayReadSomeOf(place) || req.may(scopes.Read, resources.Raw(place).Scopes("")...)
	}
}

// readLedgers returns the query, with what the ledgers name if it asks for that.
func (r *reading) readLedgers(q transact.Query) (transact.Query, error) {
	text, err := r.root.ReadText(ledger.Path)
	if err == nil {
		r.ledger, err = ledger.Parse(text)
	}
	r.Hashes[transact.LedgerHash] = r.hashOf(text)
	r.Ledgers = map[string]*transact.Ledger{}
	var objects []string
	for _, key := range slices.Sorted(maps.Keys(r.ledger)) {
		kind, fleet, name := ledger.Split(key)
		if kind == ledger.Password {
			continue
		}
		if r.Ledgers[fleet] == nil {
			r.Ledgers[fleet] = &transact.Ledger{Entries: map[string]json.RawMessage{}}
		}
		switch l, value := r.Ledgers[fleet], r.ledger[key]; kind {
		case ledger.Digest:
			l.Digest = value
		case ledger.Head:
			l.Head = json.RawMessage(value)
		case ledger.Held:
			l.Held = append(l.Held, name)
		case ledger.Entry:
			needed, known := objectScopes(name)
			l.Denied = touched.With(l.Denied, r.req.token.Granted.Missing(needed, scopes.Read)...)
			if known && r.mayRead(needed...) && r.req.seesBaseline(name) {
				l.Entries[name] = json.RawMessage(value)
				objects = append(objects, name)
			}
		}
	}
	if q.Ledger {
		q = q.With(objects...)
	}
	return q, err
}

// maxEntry bounds a head or an entry.
const maxEntry = 256 << 10

// editLedgers returns the file as a transaction leaves it.
func (s *Server) editLedgers(req *request, ledgers map[string]*transact.Ledger) (ledger.Lines, error) {
	text, err := s.root.ReadText(ledger.Path)
	if err != nil {
		return nil, err
	}
	lines, err := ledger.Parse(text)
	for _, fleet := range slices.Sorted(maps.Keys(ledgers)) {
		if err == nil {
			err = req.editLedger(lines, fleet, ledgers[fleet])
		}
	}
	return lines, err
}

func (req *request) editLedger(lines ledger.Lines, fleet string, l *transact.Ledger) error {
	if l == nil || !fitsColumn(slices.Concat(l.Held, []string{fleet, l.Digest}, slices.Collect(maps.Keys(l.Entries)))) {
		return problem.BadRequest.New("a ledger is an object, whose names have up to 1100 bytes and no control characters")
	}
	// The head is that of whoever may write one of its entries.
	authorized := false
	for object, entry := range l.Entries {
		needed, known := objectScopes(object)
		if !known {
			return problem.BadRequest.New("%q names no object that a ledger can hold", object)
		}
		if err := req.requireScope(needed...); err != nil {
			return err
		}
		if lines[ledger.Key(ledger.Entry, fleet, object)] != "" && !req.seesBaseline(object) {
			return req.requireScope("*")
		}
		authorized = authorized || needed != nil
		if err := setJSON(lines, ledger.Key(ledger.Entry, fleet, object), entry); err != nil {
			return err
		}
	}
	inUse := false
	for key := range lines {
		if kind, owner, object := ledger.Split(key); owner == fleet && kind == ledger.Entry {
			needed, _ := objectScopes(object)
			inUse = inUse || needed != nil
			authorized = authorized || needed != nil && req.may(scopes.ReadWrite, needed...)
		}
	}
	if !authorized {
		return req.requireScope("*")
	}
	digest := ledger.Key(ledger.Digest, fleet, "")
	_, hadDigest := lines[digest]
	maps.DeleteFunc(lines, func(key, _ string) bool {
		kind, owner, _ := ledger.Split(key)
		return owner == fleet && kind != ledger.Password && (!inUse || kind == ledger.Held)
	})
	// The digest outlasts the last entry, so that an undo can hold the manifest that removed everything.
	if inUse || hadDigest {
		lines[digest] = l.Digest
	}
	if !inUse {
		return nil
	}
	for _, held := range l.Held {
		lines[ledger.Key(ledger.Held, fleet, held)] = "undone"
	}
	return setJSON(lines, ledger.Key(ledger.Head, fleet, ""), l.Head)
}

func fitsColumn(texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool {
		return len(text) > 1100 || strings.ContainsFunc(text, unicode.IsControl)
	})
}

// setJSON removes the line for null. Compact JSON has neither tabs nor line feeds.
func setJSON(lines ledger.Lines, key string, value json.RawMessage) error {
	if len(value) == 0 || string(value) == "null" {
		delete(lines, key)
		return nil
	}
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil || compact.Len() > maxEntry {
		return problem.TooLarge.New("an entry of a ledger has at most %d bytes", maxEntry)
	}
	lines[key] = compact.String()
	return nil
}

// writeLedgers also notes the passwords that the transaction has set.
func (s *Server) writeLedgers(req *request, x *writes.Exclusive, t *transact.Transaction) error {
	if err := s.checkExpected(t, transact.LedgerHash); err != nil {
		return err
	}
	lines, err := s.editLedgers(req, t.Ledgers)
	if err != nil {
		return err
	}
	for _, p := range t.Passwords {
		hash, err := s.root.PasswordHash(p.User)
		if err != nil {
			return err
		}
		lines[ledger.Key(ledger.Password, "", p.User)] = s.passwordProof(p.User, hash, transact.Candidate(p.Password))
	}
	text := lines.Text()
	if len(text) > openwrt.MaxFileSize {
		return problem.TooLarge.New("the ledger would grow past %d MiB", openwrt.MaxFileSize>>20)
	}
	w := s.editText(touched.Ledger, ledger.Path, func(string) string { return text })
	w.Size = len(text)
	return x.WriteFiles(w)
}
