//go:build compat

package compat

import (
	"strings"
	"testing"
)

// handMade has options that the first release did not model. Its SSID and its rule are anonymous.
var handMade = map[string]string{
	"wireless": `
config wifi-iface
	option device 'radio0'
	option network 'lan'
	option ssid 'attic'
	option encryption 'none'
	option ieee80211k '1'
`,
	"firewall": `
config rule
	option src 'wan'
	option dest_port '7070'
	option src_mac '02:00:00:00:00:70'
	option target 'ACCEPT'
`,
}

const oldTerraformFile = `resource "uapi_wireless_interface" "office" {
  id         = "office"
  device     = "radio0"
  network    = "lan"
  ssid       = "office"
  encryption = "psk2"
  key        = "not a real key"
}
`

const importedRule = `resource "uapi_firewall_rule" "found" {
  lazy_adoption = true
  target        = "ACCEPT"
  match         = { src_zone = "wan", dest_port = ["7070"] }
}
`

const oldFleetDocuments = `---
datum: v1alpha1
type: WirelessInterface
name: shop
desired: {device: radio0, network: lan, ssid: shop, encryption: none}
---
datum: v1alpha1
type: WirelessInterface
name: attic
desired: {device: radio0, network: lan, ssid: attic, encryption: none}
`

// unknownOptionsSample has sections that Terraform and a fleet made or found, with options that neither was told of.
var unknownOptionsSample = sample{
	write: func(w *world) {
		w.addHandMade()
		w.configureTofu(oldTerraformFile)
		w.run(0, "tofu apply -auto-approve")
		w.configureTofu(oldTerraformFile + importedRule)
		w.run(0, "tofu import uapi_firewall_rule.found @rule[-1]")
		w.run(0, "tofu apply -auto-approve")
		w.remove("work/terraform.tfstate.backup")

		w.writeFleet()
		w.write("work/model/base/layer.yaml", fleetLayer+oldFleetDocuments)
		w.bind()
		w.run(0, "pravo fleet -C model apply --auto-approve")
		w.call(200, "PATCH /raw/wireless/office", `{"ieee80211w":"2","vendor_knob":"7"}`)
		w.call(200, "PATCH /raw/wireless/shop", `{"ieee80211w":"0","macfilter":"deny"}`)
	},
	uses: map[string]func(*world){
		"by Terraform": func(w *world) {
			w.boot()
			w.configureTofu(oldTerraformFile + importedRule)
			w.run(0, "tofu plan -detailed-exitcode")
			edited := strings.NewReplacer(`ssid       = "office"`, `ssid = "upstairs"`, "7070", "7071")
			w.configureTofu(edited.Replace(oldTerraformFile + importedRule))
			w.run(0, "tofu apply -auto-approve")
			w.run(0, "tofu plan -detailed-exitcode")
			w.wantConfig("wireless", "'upstairs'", "ieee80211w '2'", "vendor_knob '7'")
			w.wantConfig("firewall", "'7071'", "!'7070'", "src_mac '02:00:00:00:00:70'")
		},
		"by a fleet": func(w *world) {
			w.boot()
			w.bind()
			w.run(0, "pravo fleet -C model plan --detailed-exitcode")
			edited := strings.NewReplacer("ssid: shop", "ssid: till", "ssid: attic", "ssid: loft")
			w.write("work/model/base/layer.yaml", fleetLayer+edited.Replace(oldFleetDocuments))
			w.run(0, "pravo fleet -C model apply --auto-approve")
			w.run(0, "pravo fleet -C model plan --detailed-exitcode")
			w.wantConfig("wireless", "'till'", "ieee80211w '0'", "macfilter 'deny'", "'loft'", "!ssid 'attic'", "ieee80211k '1'")
		},
		"by a PUT": func(w *world) {
			w.boot()
			for _, version := range []string{"v2", "v3"} {
				w.noteMembers(version, w.call(200, "PUT /api/"+version+"/wireless/interfaces/office",
					`{"device":"radio0","network":"lan","mode":"ap","encryption":"psk2","ssid":"put `+version+`"}`))
				w.wantConfig("wireless", "'put "+version+"'", "ieee80211w '2'", "vendor_knob '7'")
			}
		},
	},
}

func (w *world) addHandMade() {
	for pkg, text := range handMade {
		w.write("router/etc/config/"+pkg, w.read("router/etc/config/"+pkg)+text)
	}
}

// sparseSections leave out every option whose default the catalogue has ever corrected.
var sparseSections = map[string]string{
	"firewall": "config zone 'bare'\n\toption name 'bare'\nconfig redirect 'forward'\n\toption src 'wan'\n",
	"network":  "config device 'port'\n\toption name 'eth7'\nconfig rule 'jump'\n\toption goto '9'\n",
	"dhcp":     "config host 'one'\n\toption mac '02:00:00:00:00:71'\n\toption match_tag 'known'\n",
	"sqm":      "config queue 'bare'\n\toption interface 'eth7'\n",
	"mwan3":    "config interface 'bare'\n",
	"openvpn":  "config openvpn 'bare'\n",
}

// Nothing may be added to these answers either, so the facts are whole bodies.
func TestV2AnswersAsItDid(t *testing.T) {
	compare(t, func(t *testing.T, b build) facts {
		w := newWorld(t, b, b)
		w.addHandMade()
		for pkg, text := range sparseSections {
			w.write("router/etc/config/"+pkg, w.read("router/etc/config/"+pkg)+"\n"+text)
		}
		w.boot()
		listing := w.call(200, "GET /api/v2/schema", "")
		w.facts.offer("v2 lists %s", listing)
		for _, name := range decode[struct{ Resources []string }](t, listing).Resources {
			path := "/api/v2/" + strings.ReplaceAll(name, ":", "/")
			w.facts.offer("%s answers %s", path, w.call(200, "GET "+path, ""))
		}
		return w.facts
	})
}

const namedZone = `resource "uapi_firewall_zone" "guest" {
  id   = "before"
  name = "guest"
}
resource "uapi_firewall_forwarding" "out" {
  src  = uapi_firewall_zone.guest.name
  dest = "wan"
}
`

func TestAReleasedProviderStillReplacesWhatIsNamed(t *testing.T) {
	eachRelease(t, func(t *testing.T, release build) {
		w := newWorld(t, release, today(t))
		w.boot()
		w.configureTofu(namedZone)
		w.run(0, "tofu apply -auto-approve")
		w.configureTofu(strings.Replace(namedZone, "before", "after", 1))
		w.run(0, "tofu apply -auto-approve")
		w.wantConfig("firewall", "zone 'after'", "!zone 'before'", "src 'guest'")
	})
}
