package api

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestStoredViewShowsChangesOfASecretButNotTheSecret(t *testing.T) {
	r := rig.Started(t)
	type ssid struct {
		Mode   *string `json:"mode"`
		Digest string  `json:"key_digest"`
		ETag   string  `json:"etag"`
	}
	create := func(id string) ssid {
		body := `{"id":"` + id + `","device":"radio0","encryption":"none","key":"long enough"}`
		a := r.Call("POST", "/wireless/interfaces?view=stored", body).OK()
		check.Lacks(t, a.Body, "long enough")
		return rig.Decode[ssid](a)
	}
	read := func() ssid { return rig.Decode[ssid](r.Get("/wireless/interfaces/one?view=stored").OK()) }
	one, two := create("one"), create("two")
	check.Equal(t, "a default, and one key's digest in two places", []bool{one.Mode != nil, one.Digest == two.Digest}, []bool{false, false})
	r.Get("/wireless/interfaces/one").Has("ETag", `"`+one.ETag+`"`)
	check.Contains(t, r.Get("/wireless/interfaces?view=stored&limit=1").Header.Get("Link"), "view=stored")

	r.API.Kill()
	check.Must(t, r.StartAPI())
	check.Equal(t, "after a restart", read(), one)
	r.Write("/etc/config/wireless", strings.Replace(r.File("wireless"), "long enough", "another one", 1))
	check.Equal(t, "the same digest after an edit", read().Digest == one.Digest, false)

	r.Call("PATCH", "/wireless/interfaces/one?clear=ssid", "{}").Invalid("clear:invalid_format")
	r.Call("PATCH", "/wireless/interfaces/default_radio0?clear=key", "{}").Invalid("key:required")
	r.Call("PATCH", "/wireless/interfaces/one?clear=key", "{}").OK()
	check.Equal(t, "options", r.Options("wireless", "one"), []string{"device=radio0", "encryption=none"})
	r.Get("/wireless/interfaces?view=other").Refused(400, "bad_request")
}

func TestAdoptTakesANameAndACondition(t *testing.T) {
	r := rig.Started(t)
	r.Write("/etc/config/firewall", "config rule\n\toption target 'DROP'\nconfig include\nconfig zone 'lan'\n")
	r.Call("POST", "/firewall/rules/@rule[0]/adopt", `{"id":"lan"}`).Invalid("id:conflict")
	r.Call("POST", "/firewall/rules/@rule[0]/adopt", `{"id":"mine"}`).OK()

	const include = "/raw/firewall/@include[0]"
	tag := rig.Decode[struct {
		ETag string `json:".etag"`
	}](r.Get(include + "?view=stored").OK()).ETag
	r.Call("POST", include+"/adopt?view=stored", `{"id":"own"}`, "If-Match", "stale").Refused(412, "precondition_failed")
	r.Call("POST", include+"/adopt?view=stored", `{"id":"own"}`, "If-Match", tag).OK()
	check.Equal(t, "the file", r.File("firewall"), "config rule 'mine'\n\toption target 'DROP'\nconfig include 'own'\nconfig zone 'lan'\n")
}
