package resources

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources/internal/catalogue"
)

// This file makes a draft the catalogue.Draft that rules are given. The interface explains the methods.

func (d *draft) Section() *uci.Section { return d.next }

func (d *draft) Before() *uci.Section {
	if d.old == d.next { // as asStored has it
		return nil
	}
	return d.old
}

func (d *draft) FieldOf(option string) (name string, kind catalogue.Kind, ok bool) {
	f := d.r.storing(option, protoOf(d.next))
	if f == nil {
		return "", 0, false
	}
	return f.Name, f.declared().Kind, true
}

func (d *draft) Sent(name string) bool { return Values(d.sent).Has(name) }

func (d *draft) Refused(name string) bool { return d.bad[name] }

func (d *draft) Changed(name string) bool { return d.changed[name] }

func (d *draft) Conflict(name, format string, args ...any) { d.find(name, Conflict, format, args...) }

func (d *draft) InvalidFormat(name, format string, args ...any) {
	d.find(name, InvalidFormat, format, args...)
}

func (d *draft) OutOfRange(name, format string, args ...any) {
	d.find(name, OutOfRange, format, args...)
}

func (d *draft) Values(name string) []string {
	if d.bad[name] {
		return nil
	}
	return d.r.shown(d.r.known(name), d.next)
}

func (d *draft) Value(name string) string { return first(d.Values(name)) }

// Has is also true of a stored value that cannot be read, such as a table's name.
func (d *draft) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		f := d.r.known(name)
		return d.bad[name] || d.r.read(f, d.next) != nil || !f.quirks().InType && d.next.Get(f.StoredAs()) != ""
	})
}

func (d *draft) Require(name, reason string) {
	if !d.Has(name) {
		reported := cmp.Or(d.r.known(name).quirks().ReportAs, name)
		d.find(reported, Required, "%s", strings.TrimSpace("is required "+reason))
	}
}

func (d *draft) CheckEnabling(declared *catalogue.Resource, by, name string) {
	wasDisabled := first(d.r.read(d.r.field("disabled"), d.old)) == on
	if !wasDisabled && !d.rechecking || d.Value("disabled") != off {
		return
	}
	dependent := lookUp(declared.Path)
	for _, s := range dependent.Sections(d.Package(dependent.Package)) {
		stored := func(field string) string { return first(dependent.read(dependent.field(field), s)) }
		if !catalogue.Words(stored(by)).Has(name) || stored("disabled") == on {
			continue
		}
		if faults := dependent.ownFaults(s, d.router); len(faults) > 0 {
			relating := d.relating
			d.relating = true
			d.Conflict("disabled", "would enable %s/%s, which is invalid: %v", dependent.Path, s.Name, faults)
			d.relating = relating
		}
	}
}

// ownFaults leaves out what the daemon may well take: a name that is gone, or a value beyond an enum.
func (r *Resource) ownFaults(s *uci.Section, router *router) Invalid {
	return slices.DeleteFunc(r.validate(s, router), func(e FieldError) bool {
		name, _, _ := strings.Cut(e.Field, "[")
		f := r.field(name)
		return e.Code == NotInEnum || e.Code == InvalidType || f != nil && f.Refers != nil && e.Code == Conflict
	})
}

func (d *draft) Package(name string) *uci.Package { return d.router.load(name) }

func (d *draft) Named(pkg, typ, name string) []*uci.Section { return d.router.named(pkg, typ)[name] }

func (d *draft) Others() []*uci.Section {
	return slices.DeleteFunc(d.r.Sections(d.Package(d.r.Package)), d.isOwn)
}

func (d *draft) Lacks(path string) bool {
	if d.router.files == nil {
		return false
	}
	_, err := d.router.files.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (d *draft) ReadFile(path string) string {
	if d.router.files == nil {
		return ""
	}
	text, _ := d.router.files.ReadText(path) // as the interface says
	return text
}
