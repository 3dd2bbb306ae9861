package catalogue

import "github.com/uapi/uapi/openwrt/uci"

// A Draft is what a rule sees: a section as a write would leave it. Fields go by their Name, and values are in
// uci's spelling.
//
// A field that was sent and refused counts as set, with no value, so that one mistake is reported once.
type Draft interface {
	// Section is the section after the write, with the options that no field models.
	Section() *uci.Section
	// Before is the section before the write. It is nil for a new one, and for a stored one that is judged as new.
	Before() *uci.Section
	// FieldOf finds the field that this section stores as an option.
	FieldOf(option string) (name string, kind Kind, ok bool)

	// Values returns a field's value, or else its default. Value is the first of them, or "".
	Values(field string) []string
	Value(field string) string
	// Has reports whether any of the fields is set. A default does not count.
	Has(fields ...string) bool
	// Sent reports whether the body has a field, even an empty one, and Refused whether that was found faulty.
	Sent(field string) bool
	Refused(field string) bool

	// These report a fault with the code of their name. The message follows the field's name.
	Conflict(field, format string, args ...any)
	InvalidFormat(field, format string, args ...any)
	OutOfRange(field, format string, args ...any)

	// Require reports a field that is not set. It takes a reason such as "for target SNAT".
	Require(field, reason string)
	// Refer reports each of a field's values that names nothing.
	Refer(field string, ref *Reference)
	// CheckDeviceName reports a WireGuard interface whose id is too long to name its device.
	CheckDeviceName()
	// CheckEnabling refuses to enable the section while one that depends on it is invalid, because the daemon
	// would then fail to bring up both. Those of dependent do whose field by holds name.
	CheckEnabling(dependent *Resource, by, name string)
}
