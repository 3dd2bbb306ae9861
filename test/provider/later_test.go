//go:build e2e

package provider

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestE2EProviderRemovesOnlyTheLaterOptionsThatItSet(t *testing.T) {
	r := rig.Started(t)
	r.AppendTo("uapi", "\nconfig confirm\n\toption settle 0\n")
	const ssid = `id = "ap"; device = "radio0"; network = "lan"; ssid = "a"; encryption = "psk2"; key = "long enough"`
	const more = `; ieee80211k = true; extra = { knob = "1" }; extra_lists = { knobs = ["a", "b"] }
		extra_secrets_wo = { knob_key = "hunter22" }`
	options := func() string { return strings.Join(r.Options("wireless", "ap"), " ") }
	w := newWorkspace(r, block("uapi_wireless_interface", ssid+more))
	w.apply()
	check.Contains(t, options(), "ieee80211k=1", "knob=1", "knobs=[a,b]", "knob_key=hunter22")
	check.Lacks(t, w.state(), "hunter22")

	r.Call("PATCH", "/raw/wireless/ap", `{"ieee80211w":"2","theirs":"x"}`).OK()
	w.wantPlan()
	for _, drift := range []string{`{"ieee80211k":"0"}`, `{"knob":""}`, `{"knobs":["a"]}`, `{"knob_key":"other"}`} {
		r.Call("PATCH", "/raw/wireless/ap", drift).OK()
		w.wantPlan("update uapi_wireless_interface.it")
		w.apply()
	}

	w.configure(block("uapi_wireless_interface", ssid) + `data "uapi_wireless_interface" "it" { id = "ap" }
		output "seen" { value = "${data.uapi_wireless_interface.it.ieee80211w} ${data.uapi_wireless_interface.it.extra.theirs}" }`)
	check.Contains(t, w.apply(), `seen = "2 x"`)
	check.Contains(t, options(), "ieee80211w=2", "theirs=x")
	check.Lacks(t, options(), "ieee80211k")
	check.Lacks(t, options(), "knob")

	w.configure(block("uapi_wireless_interface", ssid+`; extra = { ieee80211w = "1" }`))
	check.Contains(t, w.tofu(1, "validate"), "has an attribute of its own")
}

func TestE2EProviderReplacesWhatIsNamedButDoesNotOrphanIt(t *testing.T) {
	r := rig.Started(t)
	// The rule names the zone as text, so Terraform knows no order between them.
	rule := block("uapi_firewall_rule", `target = "DROP"; match = { src_zone = "guest" }`)
	zone := func(id string) string { return block("uapi_firewall_zone", `id = "`+id+`"; name = "guest"`) }
	w := newWorkspace(r, rule+zone("first"))
	w.apply()
	w.configure(rule + zone("second"))
	w.apply()
	w.apply("-replace=uapi_firewall_zone.it")
	w.configure(rule + zone("third"))
	check.Contains(t, w.guardedApply(0), "acked")

	w.configure(rule)
	check.Contains(t, w.tofu(1, "apply", "-auto-approve"), "would break firewall/rules/")
	check.Contains(t, w.guardedApply(70), "must name a zone")
	check.Contains(t, r.File("firewall"), "zone 'third'")

	w.tofu(0, "destroy", "-auto-approve")
	check.Lacks(t, r.File("firewall"), "'DROP'\n\toption src 'guest'")
}

func TestE2EProviderAgreesOnWhatIsNotStoredAsItIsSaid(t *testing.T) {
	r := rig.Started(t)
	w := newWorkspace(r, block("uapi_network_rule", `id = "via"; action = "lookup"; lookup_name = "main"`))
	w.apply()
	check.Equal(t, "stored", r.Options("network", "via"), []string{"lookup=main"})

	r.Call("PATCH", "/raw/network/via", `{"action":"lookup"}`).OK() // as the first release stored it
	w.wantPlan("update uapi_network_rule.it")
	w.apply()
	check.Equal(t, "mended", r.Options("network", "via"), []string{"lookup=main"})
}
