package openwrt

import (
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A FirewallWarning is fw4 saying that it does not load a section as it is written. Its check passes all the same.
type FirewallWarning struct {
	Section *uci.Section
	Text    string
}

// harmlessWarnings are parts of the warnings after which fw4 still does what the section asks.
var harmlessWarnings = [...]struct{ begins, ends string }{
	{"is disabled, ignoring section", ""},
	{"specifies unknown option '", ""},
	{"option '", "' is deprecated by fw4"},
	{"option '", "' is not supported by fw4"},
	{"does not specify a destination, assuming", ""},
	{"", "cannot be determined, disabling reflection"},
	{"specifies multiple rewrite addresses", ""},
	{"uses unavailable ct helper", ""},
	{"specifies 'chain' which has no effect", ""},
}

// FirewallWarnings runs fw4's check on the file as it stands. It reports false if fw4 gives no answer.
func (r Root) FirewallWarnings() ([]FirewallWarning, bool) {
	if _, installed := r.program("fw4"); !installed {
		return nil, false
	}
	var p progress
	output, _ := r.check(&p, "fw4", "check") // it warns before nft can fail
	return r.warningsIn(output), !p.report.Unverified
}

// warningsIn leaves out the harmless ones.
func (r Root) warningsIn(output string) []FirewallWarning {
	const mark = "[!] Section "
	if !strings.Contains(output, mark) {
		return nil
	}
	firewall, err := r.LoadConfig("firewall")
	if err != nil {
		return nil
	}
	var warnings []FirewallWarning
	for line := range strings.Lines(output) {
		rest, isWarning := strings.CutPrefix(strings.TrimSpace(line), mark)
		id, text, _ := strings.Cut(rest, " ")
		section := firewall.Section(id)
		if !isWarning || section == nil {
			continue
		}
		text = withoutLabel(text, section.Get("name"))
		if !isHarmless(text) {
			warnings = append(warnings, FirewallWarning{section, text})
		}
	}
	return warnings
}

// withoutLabel tries the name first, since that can hold brackets, and words that look harmless.
func withoutLabel(text, name string) string {
	if rest, ok := strings.CutPrefix(text, "("+name+") "); ok || !strings.HasPrefix(text, "(") {
		return rest
	}
	_, rest, _ := strings.Cut(text, ") ")
	return rest
}

func isHarmless(text string) bool {
	for _, harmless := range harmlessWarnings {
		if strings.HasPrefix(text, harmless.begins) && strings.HasSuffix(text, harmless.ends) {
			return true
		}
	}
	return false
}

// blamed returns the first warning that the change has to answer for, or nil.
func (c Change) blamed(warnings []FirewallWarning) *FirewallWarning {
	if c.Blame != nil && warnings != nil {
		return c.Blame(warnings)
	}
	for i, w := range warnings {
		if slices.Contains(c.Written, w.Section.Name) {
			return &warnings[i]
		}
	}
	return nil
}
