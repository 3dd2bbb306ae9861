package test

import (
	"strings"
	"testing"
)

func TestStoredViewShowsChangesOfASecretButNotTheSecret(t *testing.T) {
	r := started(t)
	type ssid struct {
		Mode   *string `json:"mode"`
		Digest string  `json:"key_digest"`
		ETag   string  `json:"etag"`
	}
	create := func(id string) ssid {
		a := r.call("POST", "/wireless/interfaces?view=stored", `{"id":"`+id+`","device":"radio0","key":"long enough"}`).ok()
		lacks(t, a.body, "long enough")
		return decode[ssid](a)
	}
	read := func() ssid { return decode[ssid](r.get("/wireless/interfaces/one?view=stored").ok()) }
	one, two := create("one"), create("two")
	equal(t, "a default, and one key's digest in two places", []bool{one.Mode != nil, one.Digest == two.Digest}, []bool{false, false})
	r.get("/wireless/interfaces/one").has("ETag", `"`+one.ETag+`"`)
	contains(t, r.get("/wireless/interfaces?view=stored&limit=1").header.Get("Link"), "view=stored")

	r.API.Kill()
	must(t, r.StartAPI())
	equal(t, "after a restart", read(), one)
	r.write("/etc/config/wireless", strings.Replace(r.file("wireless"), "long enough", "another one", 1))
	equal(t, "the same digest after an edit", read().Digest == one.Digest, false)

	r.call("PATCH", "/wireless/interfaces/one?clear=ssid", "{}").invalid("clear:invalid_format")
	r.call("PATCH", "/wireless/interfaces/default_radio0?clear=key", "{}").invalid("key:required")
	r.call("PATCH", "/wireless/interfaces/one?clear=key", "{}").ok()
	equal(t, "options", r.options("wireless", "one"), []string{"device=radio0"})
	r.get("/wireless/interfaces?view=other").refused(400, "bad_request")
}

func TestAdoptTakesANameAndACondition(t *testing.T) {
	r := started(t)
	r.write("/etc/config/firewall", "config rule\n\toption target 'DROP'\nconfig include\nconfig zone 'lan'\n")
	r.call("POST", "/firewall/rules/@rule[0]/adopt", `{"id":"lan"}`).invalid("id:conflict")
	r.call("POST", "/firewall/rules/@rule[0]/adopt", `{"id":"mine"}`).ok()

	const include = "/raw/firewall/@include[0]"
	tag := decode[struct {
		ETag string `json:".etag"`
	}](r.get(include + "?view=stored").ok()).ETag
	r.call("POST", include+"/adopt?view=stored", `{"id":"own"}`, "If-Match", "stale").refused(412, "precondition_failed")
	r.call("POST", include+"/adopt?view=stored", `{"id":"own"}`, "If-Match", tag).ok()
	equal(t, "the file", r.file("firewall"), "config rule 'mine'\n\toption target 'DROP'\nconfig include 'own'\nconfig zone 'lan'\n")
}
