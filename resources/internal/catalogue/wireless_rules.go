package catalogue

import (
	"cmp"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// This file has the rules of wireless/interfaces. One file configures hostapd for a whole radio, so a network that
// it refuses takes the radio's others down with it.

const wifiFatal = "or hostapd does not start the radio"

// wifiTidySSID stores several radios as a list, because 24.10 takes a plain option for one name.
func wifiTidySSID(d Draft) {
	if !d.Changed("device") {
		return
	}
	if radios := strings.Fields(d.Value("device")); len(radios) > 1 {
		d.Section().SetList("device", radios)
	} else {
		d.Section().Set("device", strings.Join(radios, ""))
	}
}

// wifiMode takes a network without a mode for the access point that it is meant to become.
func wifiMode(d Draft) string {
	if d.Refused("mode") {
		return ""
	}
	return cmp.Or(d.Value("mode"), "ap")
}

// wifiHas is Has for fields and for options that are no fields, such as 25.12's second names.
func wifiHas(d Draft, field string, options ...string) bool {
	return d.Has(field) || slices.ContainsFunc(options, func(option string) bool {
		return d.Section().Get(option) != ""
	})
}

func wifiCheckSSID(d Draft) {
	mode, security := wifiMode(d), wifiSecurity(d.Value("encryption"))
	wifiCheckNames(d, mode)
	if d.Value("time_advertisement") == "1" {
		d.OutOfRange("time_advertisement", "must be 0 or 2, or 25.12 does not start the radio")
	}
	if mode == "monitor" || mode == "" {
		return
	}

	wifiCheckNotOpen(d, mode, security)
	if wifiWithPSK.Has(security) || wifiOnlySAE.Has(security) {
		wifiCheckKey(d, mode, security)
	}
	if mode == "ap" {
		wifiCheckRADIUS(d, security)
		wifiCheckProtection(d, security)
		wifiCheckRoaming(d, security)
	}
	if mode == "sta" && wifiEnterprise.Has(security) {
		d.Require("eap_type", "for a station with encryption "+security)
		d.Require("identity", "for a station with encryption "+security)
	}
}

func wifiCheckNames(d Draft, mode string) {
	switch stored := d.Section().Get("mode"); {
	case stored == "ap" || stored == "adhoc":
		d.Require("ssid", "for mode "+stored)
	case stored == "mesh" && !d.Has("ssid"):
		d.Require("mesh_id", "for mode mesh")
	}

	reachesShell := mode == "adhoc" || mode == "monitor" || mode == "mesh" && !d.Has("mesh_id")
	if reachesShell && strings.Contains(d.Value("ssid"), "'") {
		d.InvalidFormat("ssid", "must have no ' in mode %s, or 25.12 passes the rest to a shell", mode)
	}
	if d.Has("ifname") && len(strings.Fields(d.Value("device"))) > 1 && d.Value("mlo") == off {
		d.Conflict("ifname", "would name a device on each radio; remove it, or set mlo")
	}
}

// wifiCheckNotOpen refuses what looks encrypted and is not.
func wifiCheckNotOpen(d Draft, mode, security string) {
	// A key outlives its encryption, as a PUT keeps secrets. Beside a none that was asked for, it is harmless.
	meantOpen := d.Has("encryption") && (d.Sent("encryption") || !d.Changed("key"))
	switch {
	case security == "none" && d.Value("key") != "" && !meantOpen:
		d.Conflict("key", "needs an encryption such as sae or psk2, or OpenWrt ignores it and the network is open")
	case strings.HasPrefix(security, "wep"):
		d.Conflict("encryption", "cannot be wep, which 25.12 leaves open and 24.10's hostapd lacks; use sae or psk2")
	case mode == "sta" && (security == "wpa3-mixed" || security == "sae-compat"):
		d.Conflict("encryption", "is only for access points, and a station would look for an open network; "+
			"use wpa2, wpa3, psk2 or sae")
	case mode == "mesh" && (security == "owe" || wifiEnterprise.Has(security)):
		d.Conflict("encryption", "must be sae or none in mode mesh, or the node finds no peers")
	}
}

func wifiCheckKey(d Draft, mode, security string) {
	if mode == "ap" && d.Value("ppsk") == on {
		return
	}
	if !d.Has("key") && (mode != "ap" || !wifiHasClientKeys(d)) {
		d.Require("key", "for encryption "+security)
	}

	// SAE takes a password of any length, but OpenWrt hands an access point's to hostapd as a passphrase.
	switch key := d.Value("key"); {
	case key == "", mode == "mesh", mode != "ap" && wifiOnlySAE.Has(security):
	case wifiOnlySAE.Has(security) && (len(key) < 8 || len(key) > 63):
		d.OutOfRange("key", "must be 8 to 63 bytes long, or no client can join")
	case !wifiPSK.Valid(key):
		d.OutOfRange("key", "must be %s, or the network does not come up", wifiPSK.Noun)
	}
}

// wifiHasClientKeys looks at other sections outside Across, because API v2 must require a key too. Nothing keeps
// the last station from going: hostapd then runs, and admits nobody.
func wifiHasClientKeys(d Draft) bool {
	return d.Has("wpa_psk_file", "sae_password_file") ||
		slices.ContainsFunc(d.Package("wireless").OfType("wifi-station"), func(station *uci.Section) bool {
			return station.Get("key") != "" && wifiAppliesTo(station, d.Section())
		})
}

func wifiCheckRADIUS(d Draft, security string) {
	hasServer := wifiHas(d, "auth_server", "auth_server_addr", "server")
	hasSecret := wifiHas(d, "auth_secret", "auth_server_shared_secret")
	perClient := d.Value("ppsk") == on && (wifiWithPSK.Has(security) || wifiOnlySAE.Has(security))
	enterprise := wifiEnterprise.Has(security)
	ownServer := Words("1 true").Has(d.Section().Get("eap_server"))

	if perClient || enterprise && !ownServer {
		if !hasServer {
			d.Require("auth_server", "for ppsk and the wpa encryptions, or no client can join")
		}
		if !hasSecret && (perClient || !d.Has("key")) {
			d.Require("auth_secret", "for ppsk and the wpa encryptions, or no client can join")
		}
	}
	if perClient && d.Has("macfilter") {
		d.Conflict("macfilter", "must be unset with ppsk, "+wifiFatal)
	}
	if d.Has("acct_server") && !wifiHas(d, "acct_secret", "acct_server_shared_secret") {
		d.Require("acct_secret", "with acct_server, or nothing is accounted")
	}
	if enterprise && d.Has("dae_client") && !wifiHas(d, "dae_secret", "radius_das_secret") {
		d.Require("dae_secret", "with dae_client, or OpenWrt ignores that")
	}
}

// wifiCheckProtection is for the features that build on protected management frames. WPA3 brings those by itself.
func wifiCheckProtection(d Draft, security string) {
	unprotected := wifiWPA2.Has(security) && !d.Refused("ieee80211w") && cmp.Or(d.Value("ieee80211w"), "0") == "0"
	if Words("1 2").Has(d.Value("ocv")) && (unprotected || wifiBeforeWPA2.Has(security)) {
		d.Conflict("ocv", "needs WPA3, or WPA2 with ieee80211w, "+wifiFatal)
	}
	if d.Value("mbo") == on && unprotected {
		d.Conflict("mbo", "needs ieee80211w with WPA2, "+wifiFatal)
	}
}

const (
	wifiHolderMAC = hexByte + `(:` + hexByte + `){5}[, ]`
	wifiHolderKey = `([0-9A-Fa-f]{32}){1,2}`
)

var (
	wifiR0Holder = &Format{Noun: "MAC,NASID,KEY", Pattern: wifiHolderMAC + `[^, ]{1,48}[, ]` + wifiHolderKey}
	wifiR1Holder = &Format{Noun: "MAC,MAC,KEY", Pattern: wifiHolderMAC + wifiHolderMAC + wifiHolderKey}
)

func wifiCheckRoaming(d Draft, security string) {
	if d.Value("ieee80211r") != on || security == "" || wifiBeforeWPA2.Has(security) {
		return
	}
	if len(d.Value("nasid")) > 48 {
		d.OutOfRange("nasid", "must be at most 48 bytes long with ieee80211r, "+wifiFatal)
	}

	// Key holders are read only where the keys are not derived locally.
	local := d.Value("ft_psk_generate_local")
	if local == on || local == "" && (security == "psk2" || security == "psk-mixed") {
		return
	}
	wifiCheckHolders(d, "r0kh", wifiR0Holder)
	wifiCheckHolders(d, "r1kh", wifiR1Holder)
	if !d.Has("key", "auth_secret") && (!d.Has("r0kh") || !d.Has("r1kh")) {
		d.Conflict("ieee80211r", "needs a key, an auth_secret, or r0kh and r1kh, or the network's set-up fails")
	}
}

func wifiCheckHolders(d Draft, field string, form *Format) {
	for i, holder := range d.Values(field) {
		if !form.Valid(holder) {
			d.InvalidFormat(item(field, i), "must be %s with a key of 32 or 64 hexadecimal digits, "+wifiFatal,
				form.Noun)
		}
	}
}

// wifiCheckSSIDOnRouter passes a network that is off, so that switching it on is what brings the faults.
func wifiCheckSSIDOnRouter(d Draft) {
	if d.Value("disabled") == on {
		return
	}
	switch mode := wifiMode(d); mode {
	case "ap":
		for _, radio := range wifiRadiosOf(d, d.Section()) {
			wifiCheckOnRadio(d, radio)
		}
		wifiCheckForUcode(d)
	case "mesh":
		if d.Has("ssid") && !d.Has("mesh_id") && wifiRunsUcode(d) {
			d.Require("mesh_id", "for mode mesh, as OpenWrt no longer takes ssid for it")
		}
	case "sta", "adhoc":
		canBridge := mode == "sta" && (d.Value("wds") != off || d.Value("multi_ap") != "0")
		if !canBridge && wifiIsBridged(d) {
			d.Conflict("network", "is a bridge, and OpenWrt does not bring up mode %s on one; "+
				"use an interface of its own, or a station with wds", mode)
		}
	}
}

func wifiCheckOnRadio(d Draft, radio *uci.Section) {
	if d.Value("mlo") == on && !strings.HasPrefix(radio.Get("htmode"), "EHT") && !wifiRunsShell(d) {
		d.Conflict("mlo", "needs an EHT htmode on %s, "+wifiFatal, radio.Name)
	}
	if radio.Get("band") != "6g" {
		return
	}

	// 25.12 drops the older half of a mixed encryption there, and insists on protected frames by itself.
	encryption := d.Value("encryption")
	security := wifiSecurity(encryption)
	tooOld := wifiBeforeWPA2.Has(security) || strings.Contains(encryption, "tkip") ||
		wifiWPA2.Has(security) && security != "wpa2"
	protection := d.Value("ieee80211w")
	switch {
	case tooOld, security == "wpa2" && protection != "2",
		wifiTransition.Has(security) && (security != "wpa3-mixed" || protection != "2") && wifiRunsShell(d):
		d.Conflict("encryption", "must be sae, owe or wpa3 in band 6g of %s, "+wifiFatal, radio.Name)
	case protection != "" && protection != "2" && (security == "sae-compat" || wifiRunsShell(d)):
		d.Conflict("ieee80211w", "must be 2 or unset in band 6g of %s, "+wifiFatal, radio.Name)
	}
}

// wifiCheckForUcode refuses the access points that work only until 24.10.
func wifiCheckForUcode(d Draft) {
	if d.Value("maxassoc") == "0" && wifiRunsUcode(d) {
		d.OutOfRange("maxassoc", "admits no client if it is 0; remove it for no limit")
	}
	keyStandsIn := d.Has("auth_server") && d.Has("key") && !wifiHas(d, "auth_secret", "auth_server_shared_secret")
	if keyStandsIn && wifiEnterprise.Has(wifiSecurity(d.Value("encryption"))) && wifiRunsUcode(d) {
		d.Require("auth_secret", "with auth_server, as OpenWrt no longer takes key for it")
	}
}

// wifiIsBridged reports whether all of the network's interfaces are on a bridge, or on a VLAN of one.
func wifiIsBridged(d Draft) bool {
	network := d.Package("network")
	bridges := map[string]bool{}
	for _, device := range network.OfType("device") {
		if device.Get("type") == "bridge" && device.Get("name") != "" {
			bridges[device.Get("name")] = true
		}
	}
	names := strings.Fields(d.Value("network"))
	for _, name := range names {
		iface := network.Section(name)
		parent, _, _ := strings.Cut(iface.Get("device"), ".")
		if iface.Get("type") != "bridge" && !bridges[iface.Get("device")] && !bridges[parent] {
			return false
		}
	}
	return len(names) > 0
}
