package older

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/pravo/state"
)

// A Record is what a release before 3.9 noted of one resource.
type Record struct {
	// Object is its key in a ledger.
	Object     string
	resource   string
	kind       *model.Kind
	attributes members
}

// ReadRecords changes nothing in the state. After the records come those from before the window of a killed run,
// which may have been rolled back.
func ReadRecords(ctx context.Context, s *state.State, m *resolve.Manifest) ([]Record, error) {
	current, err := s.Records(ctx)
	if err != nil {
		return nil, err
	}
	windows, err := s.Windows(ctx)
	if err != nil {
		return nil, err
	}
	sets := []map[string]*state.Record{current}
	for _, w := range windows {
		sets = append(sets, w.Prior)
	}
	var all []Record
	for _, set := range sets {
		for _, addr := range slices.Sorted(maps.Keys(set)) {
			if set[addr] == nil {
				continue
			}
			r := Record{resource: addr, kind: model.Kinds()[model.TypeName(set[addr].Type)]}
			if r.kind == nil || json.Unmarshal(set[addr].Attributes, &r.attributes) != nil {
				return nil, fmt.Errorf("the record of %s in %s is not a fleet's", addr, s.Location)
			}
			if r.Object = r.object(m); r.Object != "" {
				all = append(all, r)
			}
		}
	}
	return all, nil
}

// object is "" for an order, and for a package that was to be absent.
func (r Record) object(m *resolve.Manifest) string {
	kinds := map[model.Class]string{
		model.File: ledger.FileObject, model.AuthorizedKey: ledger.KeyObject, model.CronJob: ledger.CronJobObject,
		model.Service: ledger.ServiceObject, model.Package: ledger.PackageObject, model.Feed: ledger.FeedObject,
		model.Password: ledger.PasswordObject,
	}
	name := r.attributes.text("id")
	if kind := kinds[r.kind.Class]; kind != "" && r.attributes.text("installed") != "0" {
		return kind + " " + name
	}
	if !r.kind.IsSection() {
		return ""
	}
	// The id of an anonymous section names nothing, so it goes by its document.
	if declared := m.ByID[r.resource]; r.attributes.isAnonymous() && declared != nil {
		name = declared.SectionID()
	} else if r.attributes.isAnonymous() {
		_, name, _ = strings.Cut(strings.TrimSuffix(r.resource, "]"), "[")
	}
	if r.kind.Class == model.RawSection {
		return resolve.SectionObject(r.attributes.text("package"), r.attributes.text("type"), name)
	}
	if r.kind.Resource.Singleton() {
		name = resolve.TheOne
	}
	return resolve.SectionObject(r.kind.Resource.Package, r.kind.Resource.Type, name)
}

// A Conversion turns records into the entries of a ledger.
type Conversion struct {
	Manifest *resolve.Manifest
	// Router has been asked for the objects of the records.
	Router  *transact.State
	Secrets map[string]string
	// Edited are the resources that the older release has itself seen to differ on its router.
	Edited []string
}

// Entries deletes nothing on a record's word alone, since a record does not know its router: an object that has
// left the manifest is only released unless it still matches. Each warning names such an object.
func (c Conversion) Entries(records []Record) (entries map[string]plan.Entry, warnings []string) {
	declared := map[string]*resolve.Resource{}
	for _, r := range c.Manifest.Resources {
		declared[r.Object] = r
	}
	entries = map[string]plan.Entry{}
	matched := map[string]bool{}
	for _, r := range records {
		e, matches := c.entryOf(r, declared[r.Object])
		if _, known := entries[r.Object]; !known || matches && !matched[r.Object] {
			entries[r.Object], matched[r.Object] = e, matches
		}
	}
	for _, object := range slices.Sorted(maps.Keys(entries)) {
		e := entries[object]
		if !e.Deletes() || declared[object] != nil || matched[object] || slices.Contains(c.Edited, e.Resource) {
			continue
		}
		if Has(c.Router, object) {
			warnings = append(warnings, e.Resource+" is not as an older pravo recorded it, "+
				"so it is only released; to delete it, declare it absent")
		}
		e.Made, e.OnDestroy = false, ""
		entries[object] = e
	}
	return entries, warnings
}

// entryOf also reports whether the router's object is as the record has it. declared may be nil.
func (c Conversion) entryOf(r Record, declared *resolve.Resource) (e plan.Entry, matches bool) {
	e = plan.Entry{
		Resource: r.resource, Made: r.attributes.text("origin") == "created",
		OnDestroy: r.attributes.text("on_destroy"), Secrets: c.marksOf(r, declared),
	}
	_, name, _ := strings.Cut(r.Object, " ")
	switch r.kind.Class {
	case model.Section, model.RawSection:
		return c.withSection(e, r)
	case model.File:
		return e, slices.Contains(c.sumsOf(r), c.Router.Files[name].SHA256)
	case model.Feed:
		return e, c.Router.Feeds[name] == r.attributes.text("url")
	default:
		return e, Has(c.Router, r.Object)
	}
}

// sumsOf returns those that a file's content may have had. A secret is known again by its version.
func (c Conversion) sumsOf(r Record) (sums []string) {
	if content, err := base64.StdEncoding.DecodeString(r.attributes.text("content_base64")); err == nil {
		sums = append(sums, plan.SumOf(string(content)))
	}
	for _, secret := range c.Secrets {
		if c.versionOf(secret) == r.attributes.text("content_wo_version") {
			sums = append(sums, plan.SumOf(secret))
		}
	}
	return sums
}

// options returns those that a record holds by their names in uci, secrets aside.
func (r Record) options() map[string][]string {
	options := map[string][]string{}
	holders := []string{"extra", "extra_lists"}
	if r.kind.Class == model.RawSection {
		holders = []string{"options", "lists"}
	}
	for _, holder := range holders {
		held := r.attributes.object(holder)
		for name := range held {
			options[name] = held.items(name)
		}
	}
	return options
}

func (c Conversion) withSection(e plan.Entry, r Record) (_ plan.Entry, matches bool) {
	options := r.options()
	public := slices.Collect(maps.Keys(options))
	var fields map[string][]string
	if r.kind.Class == model.Section {
		fields = r.attributes.fields(r.kind.Resource)
	}
	for name := range fields {
		public = append(public, r.kind.Fields[name].Rules.StoredAs())
	}
	public = slices.DeleteFunc(public, func(option string) bool { _, marked := e.Secrets[option]; return marked })
	slices.Sort(public)
	public = slices.Compact(public)
	e.Set = slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(public), maps.Keys(e.Secrets))))
	e.Anonymous = r.attributes.isAnonymous()

	pkg, typ, name, _ := splitSection(r.Object)
	for _, read := range sectionsOf(c.Router, pkg, typ) {
		if name != resolve.TheOne && (read.Anonymous != e.Anonymous || !e.Anonymous && read.ID != name) {
			continue
		}
		s := plan.SectionOf(read)
		same := true
		for option, value := range options {
			o, _ := s.Option(option)
			same = same && (slices.Equal(o.Values, value) || plan.Withheld(o))
		}
		if fields != nil {
			stored := r.kind.Resource.Stored(s)
			for field, value := range fields {
				same = same && (slices.Equal(stored[field], value) || r.kind.Fields[field].Rules.Implies(value[0]))
			}
		}
		if same {
			e.Print = plan.PrintOf(pkg, s, public)
			return e, true
		}
	}
	return e, false
}

// unknownVersion is that of no secret, so that one which the router cannot compare is sent again.
const unknownVersion = "unknown"

// marksOf returns those of the secrets that a record has digests of, by option.
func (c Conversion) marksOf(r Record, declared *resolve.Resource) map[string]plan.Mark {
	marks := map[string]plan.Mark{}
	for path, f := range r.kind.Fields {
		digest := r.attributes.text(path + "_digest")
		if digest == "" || r.kind.Class == model.File {
			continue
		}
		mark := plan.Mark{Digest: digest, Version: unknownVersion}
		if sent := r.attributes.items(path); sent != nil {
			mark.Version = plan.Version(c.Router.Facts.ID, sent...)
		} else if wanted := c.wanted(declared, path); c.versionOf(wanted) == r.attributes.text(path+"_wo_version") {
			mark.Version = plan.Version(c.Router.Facts.ID, wanted)
		}
		marks[f.Rules.StoredAs()] = mark
	}

	// The secret options have one version between them.
	holder := "extra_secrets"
	if r.kind.Class == model.RawSection {
		holder = "secret_options"
	}
	digests := r.attributes.object(holder + "_digest")
	options := slices.Sorted(maps.Keys(digests))
	wanted := make([]string, len(options))
	for i, option := range options {
		wanted[i] = c.wanted(declared, r.kind.OptionHolder()+"."+option)
	}
	for i, option := range options {
		mark := plan.Mark{Digest: digests.text(option), Version: unknownVersion}
		if c.versionOf(wanted...) == r.attributes.text(holder+"_wo_version") {
			mark.Version = plan.Version(c.Router.Facts.ID, wanted[i])
		}
		marks[option] = mark
	}
	if len(marks) == 0 {
		return nil
	}
	return marks
}

// wanted returns the secret that a document, which may be nil, has now.
func (c Conversion) wanted(declared *resolve.Resource, path string) string {
	if declared == nil || declared.Fields[path] == nil {
		return ""
	}
	if s := declared.Fields[path]; s.Form == model.Secret {
		return c.Secrets[s.Text]
	}
	return declared.Text(path)
}

// versionOf is the number by which those releases told that some secrets had changed.
func (c Conversion) versionOf(secrets ...string) string {
	mac := hmac.New(sha256.New, []byte(c.Router.Facts.ID))
	fmt.Fprintf(mac, "%q", secrets)
	return strconv.FormatUint(binary.BigEndian.Uint64(mac.Sum(nil))>>16, 10)
}
