//go:build e2e

package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/openwrt/crontab"
	"github.com/uapi/uapi/openwrt/sshkeys"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/lifecycle"
	"github.com/uapi/uapi/test/internal/rig"
)

// A specimen is one type of the provider, with its attributes as members of JSON.
type specimen struct {
	create, update string
	// id imports it once it is updated, and keys find it with its data source.
	id, keys string
	// spoil makes drift, and intact tells whether the router is as updated.
	spoil  func(*rig.Router)
	intact func(*rig.Router) bool
	// repair and imported are the planned actions after drift, and after an import. Empty is "update".
	repair, imported string
}

func fileHas(name, text string) func(*rig.Router) bool {
	return func(r *rig.Router) bool { return strings.Contains(r.Read(name), text) }
}

func writing(name, text string) func(*rig.Router) { return func(r *rig.Router) { r.Write(name, text) } }

func specimens() map[string]specimen {
	key, _ := sshkeys.ParseKey(rig.PublicKey)
	job := crontab.Job{Schedule: "0 5 * * *", Command: "reboot"}
	all := map[string]specimen{
		"uapi_package": {
			create: `"name":"curl"`, update: `"name":"wget"`, id: "wget", keys: `"name":"wget"`, repair: "create", imported: "import",
			spoil:  func(r *rig.Router) { r.Remove("/sandbox/db/wget") },
			intact: func(r *rig.Router) bool { return r.Exists("/sandbox/db/wget") && !r.Exists("/sandbox/db/curl") },
		},
		"uapi_package_feed": {
			create: `"name":"extra","url":"https://a.example/x"`, update: `"url":"https://b.example/x"`, id: "extra", keys: `"name":"extra"`, imported: "import",
			spoil: writing("/etc/apk/repositories.d/extra.list", "https://c.example/x\n"), intact: fileHas("/etc/apk/repositories.d/extra.list", "b.example"),
		},
		"uapi_authorized_key": {
			create: `"key":"` + rig.PublicKey + ` old"`, update: `"key":"no-pty ` + rig.PublicKey + ` new"`, id: key.ID(), keys: `"id":"` + key.ID() + `"`,
			spoil: writing("/etc/dropbear/authorized_keys", "restrict "+rig.PublicKey+" new\n"), intact: fileHas("/etc/dropbear/authorized_keys", "no-pty"),
		},
		"uapi_cron_job": {
			create: `"schedule":"0 4 * * *","command":"reboot"`, update: `"schedule":"0 5 * * *"`, id: job.ID(), keys: `"id":"` + job.ID() + `"`,
			repair: "create", imported: "import", spoil: writing("/etc/crontabs/root", ""), intact: fileHas("/etc/crontabs/root", "0 5 * * * reboot\n"),
		},
		"uapi_file": {
			create: `"path":"/etc/a b?.conf","content":"one","mode":"640"`, update: `"content":"two"`, id: "/etc/a b?.conf", keys: `"path":"/etc/a b?.conf"`,
			spoil: writing("/etc/a b?.conf", "three"), intact: fileHas("/etc/a b?.conf", "two"),
		},
		"uapi_service": {
			create: `"name":"lldpd","running":true,"enabled":true`, update: `"enabled":false`, id: "lldpd", keys: `"name":"lldpd"`, imported: "import",
			spoil:  func(r *rig.Router) { r.Remove("/sandbox/lldpd.disabled") },
			intact: func(r *rig.Router) bool { return r.Exists("/sandbox/lldpd.disabled") },
		},
		"uapi_system_password": {
			create: `"user":"root","password":"first secret"`, update: `"password":"second secret"`, id: "root", keys: `"user":"root"`,
			spoil: writing("/etc/shadow", "root:other:0:::::\n"), intact: fileHas("/etc/shadow", "second secret"),
		},
		"uapi_uci_section": {
			create: `"package":"system","type":"led","id":"made_led","options":{"sysfs":"green"},"lists":{"mode":["rx","tx"]}`,
			update: `"options":{"sysfs":"red"}`, id: "system.made_led", keys: `"package":"system","id":"made_led"`, imported: "import",
			spoil:  func(r *rig.Router) { r.Call("PATCH", "/raw/system/made_led", `{"sysfs":"blue"}`).OK() },
			intact: fileHas("/etc/config/system", "'red'"),
		},
	}
	for _, resource := range resources.All() {
		all[resource.TypeName()] = sectionSpecimen(resource)
		if resource.Ordered {
			all[resource.TypeName()+"_order"] = orderSpecimen(resource)
		}
	}
	return all
}

func madeID(resource *resources.Resource) string {
	return cmp.Or(lifecycle.All[resource.Path].ID, fmt.Sprint("made_", slices.Index(resources.All(), resource), "_"))
}

func sectionSpecimen(resource *resources.Resource) specimen {
	l, id := lifecycle.All[resource.Path], madeID(resource)
	s := specimen{create: `"id":"` + id + `",` + l.Create, update: l.Patch, id: id, keys: `"id":"` + id + `"`, imported: "import"}
	if resource.Singleton() { // an import takes in the options that the configuration lacks
		s = specimen{update: l.Patch, id: "it", imported: "either"}
	} else if strings.Contains(l.Create, `"key"`) || strings.Contains(l.Create, `"password"`) {
		s.imported = "update"
	}
	section := func(r *rig.Router) string { return resource.Find(r.Parsed(resource.Package), id).Name }
	option, _, _ := strings.Cut(l.Patched, "=")
	s.spoil = func(r *rig.Router) {
		r.Call("PATCH", "/raw/"+resource.Package+"/"+section(r), `{"`+option+`":""}`).OK()
	}
	s.intact = func(r *rig.Router) bool { return slices.Contains(r.Options(resource.Package, section(r)), l.Patched) }
	return s
}

// orderSpecimen orders the specimen of the resource and one that the test adds.
func orderSpecimen(resource *resources.Resource) specimen {
	made, other := madeID(resource), "other_"+resource.Type
	reference := "${" + resource.TypeName() + ".it.id}"
	return specimen{
		create: `"ids":["` + other + `","` + reference + `"]`, update: `"ids":["` + reference + `","` + other + `"]`, id: made + "," + other, imported: "import",
		spoil: func(r *rig.Router) { r.Call("PATCH", "/"+resource.Path+"/"+made+"?after="+other, "").OK() },
		intact: func(r *rig.Router) bool {
			return strings.Index(r.File(resource.Package), made) < strings.Index(r.File(resource.Package), other)
		},
	}
}

// blocks is a configuration in JSON: block, type, name, attribute.
type blocks map[string]map[string]map[string]map[string]json.RawMessage

func (b blocks) add(t *testing.T, block, typ string, members ...string) {
	attributes := map[string]json.RawMessage{}
	for _, text := range members {
		check.Must(t, json.Unmarshal([]byte("{"+text+"}"), &attributes))
	}
	if b[block] == nil {
		b[block] = map[string]map[string]map[string]json.RawMessage{}
	}
	b[block][typ] = map[string]map[string]json.RawMessage{"it": attributes}
}

func (w *workspace) putBlocks(b blocks) {
	data, err := json.Marshal(b)
	check.Must(w.T, err)
	w.put("all.tf.json", string(data))
}

func TestE2EProviderTakesEveryTypeThroughItsLife(t *testing.T) {
	r, all := lifecycle.Prepare(rig.Started(t).WithSystemTools()), specimens()
	for _, resource := range resources.All() {
		if id := lifecycle.All[resource.Path].ID; id != "" && r.Parsed(resource.Package).Section(id) != nil {
			r.Call("DELETE", "/"+resource.Path+"/"+id, "").Want(204)
		}
		if resource.Ordered {
			r.Call("POST", "/"+resource.Path, `{"id":"other_`+resource.Type+`",`+lifecycle.All[resource.Path].Create+`}`).OK()
		}
	}
	w := newWorkspace(r, "")
	check.Equal(t, "types", providerTypes(w), slices.Sorted(maps.Keys(all)))
	wantIntact := func(when string, want bool) {
		for typ, s := range all {
			check.Equal(t, typ+" intact "+when, s.intact(r), want)
		}
	}
	created, updated, repairs := blocks{}, blocks{}, []string{}
	for typ, s := range all {
		created.add(t, "resource", typ, s.create)
		updated.add(t, "resource", typ, s.create, s.update)
		repairs = append(repairs, cmp.Or(s.repair, "update")+" "+typ+".it")
	}

	w.putBlocks(created)
	w.apply()
	w.putBlocks(updated)
	w.apply()
	wantIntact("after the update", true)

	for _, s := range all {
		s.spoil(r)
	}
	wantIntact("after the drift", false)
	w.wantPlan(repairs...)
	w.apply()
	wantIntact("after the repair", true)

	importEverything(t, r, all, updated)
	wantIntact("after imports are destroyed", true)

	w.tofu(0, "destroy", "-auto-approve")
	for pkg := range r.Files() {
		check.Lacks(t, r.File(pkg), "made_")
	}
	check.Equal(t, "what is left", []bool{r.Exists("/sandbox/db/wget"), r.Exists("/etc/a b?.conf"), r.Exists("/etc/apk/repositories.d/extra.list")}, make([]bool, 3))
	check.Equal(t, "keys and jobs", r.Read("/etc/dropbear/authorized_keys")+r.Read("/etc/crontabs/root"), "")
	check.Contains(t, r.File("system"), "'edge'")
}

// importEverything also reads each data source.
func importEverything(t *testing.T, r *rig.Router, all map[string]specimen, config blocks) {
	var imports, outputs string
	for typ, s := range all {
		imports += fmt.Sprintf("import {\n to = %s.it\n id = %q\n}\n", typ, s.id)
		outputs += fmt.Sprintf("data.%s.it.id == %[1]s.it.id,\n", typ)
		config.add(t, "data", typ, s.keys)
	}
	w := newWorkspace(r, imports+"output \"found\" {\n value = alltrue([\n"+outputs+"])\n}\n")
	w.putBlocks(config)
	plan := w.plan()
	for typ, s := range all {
		if want := cmp.Or(s.imported, "update") + " " + typ + ".it"; s.imported != "either" && !slices.Contains(plan, want) {
			t.Errorf("the plan lacks %q", want)
		}
	}
	check.Contains(t, w.apply(), fmt.Sprint(len(all), " imported, 0 added"), "found = true")
	check.Contains(t, w.tofu(0, "destroy", "-auto-approve"), "a destroy only releases it")
}

func providerTypes(w *workspace) []string {
	var schemas struct {
		Providers map[string]struct {
			Resources map[string]json.RawMessage `json:"resource_schemas"`
		} `json:"provider_schemas"`
	}
	check.Must(w.T, json.Unmarshal([]byte(check.Exits(w.T, 0, w.command("tofu", "providers", "schema", "-json"))), &schemas))
	return slices.Sorted(maps.Keys(schemas.Providers["pravo.dev/builtin/uapi"].Resources))
}
