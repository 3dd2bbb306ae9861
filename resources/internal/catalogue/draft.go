package catalogue

import (
	"strconv"

	"github.com/uapi/uapi/openwrt/uci"
)

// A Draft is what a rule sees: a section as a write would leave it. Fields go by their Name, and values are in
// uci's spelling.
//
// A rule reports every fault that the section has. Those that it had before the write are then dropped, unless the
// write changes the field that they are reported on, or switches the section on.
//
// A field that was sent and refused counts as set, with no value, so that one mistake is reported once.
type Draft interface {
	// Section is the section after the write, with the options that no field models.
	Section() *uci.Section
	// Before is the section before the write. It is nil for a new one, and for a stored one that is judged as new.
	Before() *uci.Section
	// FieldOf finds the field that this section stores as an option.
	FieldOf(option string) (name string, kind Kind, ok bool)

	// Values returns what a read of the field would give. Value is the first of them, or "".
	Values(field string) []string
	Value(field string) string
	// Has reports whether any of the fields is set. A default does not count.
	Has(fields ...string) bool
	// Sent reports whether the body has a field, even an empty one, and Refused whether that was found faulty.
	Sent(field string) bool
	Refused(field string) bool
	// Changed reports whether the write gives a field another value. It is for Tidy.
	Changed(field string) bool

	// These report a fault with the code of their name. The message follows the field's name.
	Conflict(field, format string, args ...any)
	InvalidFormat(field, format string, args ...any)
	OutOfRange(field, format string, args ...any)
	// Require reports a field that is not set. It takes a reason such as "for target SNAT".
	Require(field, reason string)

	// CheckEnabling refuses to enable the section while one that depends on it is invalid, because the daemon
	// would then fail to bring up both. Those of dependent do whose field by holds name.
	CheckEnabling(dependent *Resource, by, name string)

	// The rest is for Across.

	// Package returns a uci package. One that is absent is empty.
	Package(name string) *uci.Package
	// Named returns the sections of a type in which the option "name" has a value. It takes no pass over them.
	Named(pkg, typ, name string) []*uci.Section
	// Others returns the resource's other sections.
	Others() []*uci.Section
	// Lacks reports whether the router is known not to have a file.
	Lacks(path string) bool
	// ReadFile returns a file of the router, or "" if it cannot be had.
	ReadFile(path string) string
}

// item names one item of a list, for a fault.
func item(field string, i int) string { return field + "[" + strconv.Itoa(i) + "]" }
