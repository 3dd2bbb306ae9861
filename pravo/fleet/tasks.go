package fleet

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/plugin"
	"github.com/uapi/uapi/pravo/state"
)

// A translation is a manifest as tasks of the engine.
type translation struct {
	*Manifest
	binding *Binding
	salt    string
	spots   map[*Resource]spot
	spec    *engine.Spec
	tasks   map[string]*engine.Task
	configs map[*engine.Task]cty.Value
	// misordered is the addresses of the orders that move sections which exist.
	misordered map[string]bool
}

func orderAddr(kind string) string { return kind + "Order[*]" }

func (f *Fleet) translate(p *Pass, o observation, salt string, records map[string]*state.Record) *translation {
	x := &translation{
		Manifest: p.manifest, binding: p.binding, salt: salt, spots: locate(p.manifest, o, records),
		tasks: map[string]*engine.Task{}, configs: map[*engine.Task]cty.Value{}, misordered: map[string]bool{},
	}
	x.spec = &engine.Spec{Fingerprint: x.Digest, Evaluate: func() engine.Evaluation { return &evaluation{translation: x} }}
	router := &engine.Instance{Provider: f.Provider, Key: "uapi", Guard: p.binding.Guard.Guard(f.host())}
	router.VersionsWriteOnly = true
	router.Task = &engine.Task{Addr: "router", Mode: engine.Provider, Schema: f.Provider.Schemas.Provider, Instance: router}
	x.spec.Tasks, x.configs[router.Task] = []*engine.Task{router.Task}, p.binding.config(router.Task.Schema)
	add := func(addr, name string, k *kind) *engine.Task {
		t := &engine.Task{Addr: addr, Name: name, Mode: engine.Managed, Type: k.typ, Schema: k.schema, Instance: router, Deps: []*engine.Task{router.Task}}
		x.spec.Tasks, x.tasks[addr] = append(x.spec.Tasks, t), t
		return t
	}
	for _, k := range f.Repository.kinds {
		// Only named sections can be moved, so an order that holds already is left to itself.
		complete, inOrder := sequence(x.Manifest, k.orders(), x.spots)
		if addr := orderAddr(k.orders()); k.orders() != "" && (records[addr] != nil || len(x.Order[k.orders()]) > 1 && (!complete || !inOrder)) {
			x.configs[add(addr, "*", k)], x.misordered[addr] = objectOf(k.schema, map[string]cty.Value{"ids": listOf(x.Order[k.orders()])}), !inOrder
		}
	}
	for _, r := range x.Resources {
		if r.kind.orders() == "" {
			t := add(r.ID, r.Name, r.kind)
			x.configs[t], t.Guess, t.Sensitive = x.configOf(r), x.guess(r), r.masked()
		}
	}
	slices.SortFunc(x.spec.Tasks[1:], func(a, b *engine.Task) int { return strings.Compare(a.Addr, b.Addr) })
	p.Warnings = overtaken(x.Manifest, o, x.spots)
	x.connect()
	x.handOver(records)
	return x
}

func (b *Binding) config(s *plugin.Schema) cty.Value {
	values := map[string]cty.Value{"insecure": cty.BoolVal(b.Insecure)}
	for name, value := range map[string]string{"endpoint": b.Endpoint, "token": b.Token, "fingerprint": b.Fingerprint, "ca_cert": b.CACert} {
		values[name] = cty.StringVal(value)
	}
	return objectOf(s, values)
}

// objectOf takes dotted names, and leaves the rest null.
func objectOf(s *plugin.Schema, values map[string]cty.Value) cty.Value {
	all, nested := s.Unset().AsValueMap(), map[string]map[string]cty.Value{}
	for path, value := range values {
		holder, key, isNested := strings.Cut(path, ".")
		if !isNested {
			all[path] = value
			continue
		} else if nested[holder] == nil {
			nested[holder] = map[string]cty.Value{}
		}
		nested[holder][key] = value
	}
	for holder, members := range nested {
		all[holder] = objectOf(s.Attributes[holder].Nested, members)
	}
	return cty.ObjectVal(all)
}

func listOf(items []string) cty.Value {
	if len(items) == 0 {
		return cty.ListValEmpty(cty.String)
	}
	values := make([]cty.Value, len(items))
	for i, item := range items {
		values[i] = cty.StringVal(item)
	}
	return cty.ListVal(values)
}

func (l *leaf) value() cty.Value {
	switch l.form {
	case number:
		n, _ := parseInt(l.text) // it has been checked
		return cty.NumberIntVal(n)
	case flag:
		return cty.BoolVal(l.text == "true")
	case list:
		return listOf(l.items)
	default:
		return cty.StringVal(l.text)
	}
}

// versionOf changes with some secrets, and tells nothing of them to anyone without the key.
func versionOf(key string, secrets ...string) uint64 {
	mac := hmac.New(sha256.New, []byte(key))
	fmt.Fprintf(mac, "%q", secrets)
	return binary.BigEndian.Uint64(mac.Sum(nil)) >> 16
}

// version is keyed by the router, so that it is the same for every token, and the state cannot be used to guess a secret.
func (x *translation) version(secrets ...string) cty.Value {
	return cty.NumberUIntVal(versionOf(x.salt, secrets...))
}

func (b *Binding) reveal(l *leaf) string {
	if l.form == secret {
		return b.Secrets[l.text]
	}
	return l.text
}

// secrets returns the names that the manifest needs from a binding.
func (m *Manifest) secrets() (names []string) {
	for _, r := range m.Resources {
		for _, s := range r.fields {
			if s.form == secret {
				names = append(names, s.text)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// masked is for a secret that is a list, which has to be sent as it is written.
func (r *Resource) masked() (names []string) {
	for path, s := range r.fields {
		if s.masked && s.form == list {
			names = append(names, path)
		}
	}
	return names
}

// configOf sends every secret through a write-only attribute, so that none gets into a plan or a record.
func (x *translation) configOf(r *Resource) cty.Value {
	values, k := map[string]cty.Value{}, r.kind
	holders := k.optionMaps()
	options := map[string]map[string]cty.Value{holders.plain: {}, holders.lists: {}, holders.secrets: {}}
	var hidden []string
	for _, path := range r.paths() {
		s := r.fields[path]
		option := k.option(path)
		isOption := option != ""
		switch isSecret := s.form == secret || s.masked && s.form == scalar; {
		case isOption && isSecret:
			options[holders.secrets][option] = cty.StringVal(x.binding.reveal(s.leaf))
			hidden = append(hidden, x.binding.reveal(s.leaf))
		case isOption && s.form != list:
			options[holders.plain][option] = s.value()
		case isOption && len(s.items) > 0:
			options[holders.lists][option] = s.value()
		case isOption:
		case isSecret:
			values[path+"_wo"], values[path+"_wo_version"] = cty.StringVal(x.binding.reveal(s.leaf)), x.version(x.binding.reveal(s.leaf))
		case path == "content": // as text, it would be normalised
			values["content_base64"] = cty.StringVal(base64.StdEncoding.EncodeToString([]byte(s.text)))
		case path == "state" && k.name == "Package":
			values["installed"] = cty.BoolVal(s.text == "present")
		case path == "state" && k.name == "Service":
			values["running"] = cty.BoolVal(s.text == "running")
		default:
			values[path] = s.value()
		}
	}
	for name, members := range options {
		if len(members) > 0 {
			values[name] = cty.MapVal(members)
		}
	}
	if len(hidden) > 0 {
		values[holders.secrets+"_version"] = x.version(hidden...)
	}
	switch {
	case k.name == "Package" || k.name == "PackageFeed" || k.name == "Service":
		values["name"] = cty.StringVal(r.Name)
	case k.schema.Attributes["lazy_adoption"] != nil:
		values["id"], values["lazy_adoption"] = cty.StringVal(r.sectionID()), cty.BoolVal(!x.spots[r].anonymous() || x.tasks[orderAddr(k.name)] == nil)
	}
	return objectOf(k.schema, values)
}

// guess has the provider look for a resource that has no record, so that the plan shows what would really change.
func (x *translation) guess(r *Resource) func(cty.Value) cty.Value {
	known := map[string]cty.Value{"origin": cty.StringVal("taken_over"), "managed": cty.True, "id": cty.StringVal(r.itemID())}
	if s, found := x.spots[r]; found {
		known["id"], known["managed"] = cty.StringVal(s.text("id")), cty.BoolVal(!s.anonymous())
	} else if r.kind.schema.Attributes["lazy_adoption"] != nil {
		return nil
	}
	return func(config cty.Value) cty.Value {
		values := config.AsValueMap()
		for name, value := range known {
			if _, has := values[name]; has {
				values[name] = value
			}
		}
		return cty.ObjectVal(values)
	}
}

// connect adds to the declared edges those that the router insists on: a zone must exist before its rules.
func (x *translation) connect() {
	var inferred [][2]*engine.Task
	targets := x.referable()
	for _, r := range x.Resources {
		t := x.tasks[r.ID]
		if t == nil {
			continue
		}
		for _, e := range r.edges {
			if dep := cmp.Or(x.tasks[e.to], x.tasks[orderAddr(x.byID[e.to].kind.orders())]); dep != nil {
				t.Deps, dep.Read = append(t.Deps, dep), dep.Read || e.relation != "requires"
			}
		}
		if order := x.tasks[orderAddr(r.kind.name)]; order != nil {
			inferred = append(inferred, [2]*engine.Task{order, t})
		}
		for path, s := range r.fields {
			if f := r.kind.fields[path]; f != nil && f.rules != nil && f.rules.Refers != nil {
				for _, name := range append([]string{s.text}, s.items...) {
					if dep := targets[[4]string{f.rules.Refers.Package, f.rules.Refers.Type, f.rules.Refers.By, name}]; dep != nil && dep != t {
						inferred = append(inferred, [2]*engine.Task{t, dep})
					}
				}
			}
		}
	}
	for _, e := range inferred {
		if !x.spec.Graph().Reach(e[1])[e[0]] { // what is declared wins
			e[0].Deps = append(e[0].Deps, e[1])
		}
	}
}

// referable has the sections by package, type, the option that names them or "", and that name.
func (x *translation) referable() map[[4]string]*engine.Task {
	targets := map[[4]string]*engine.Task{}
	for _, r := range x.Resources {
		if c := r.kind.resource; c != nil {
			for by, name := range map[string]string{"": r.Name, "name": r.text("name"), "group": r.text("group")} {
				if name != "" {
					targets[[4]string{c.Package, c.Type, by, name}] = x.tasks[r.ID]
				}
			}
		}
	}
	return targets
}

// An evaluation gives a service the write_id of each resource that it watches.
type evaluation struct {
	*translation
	writes sync.Map // by address
}

func (e *evaluation) Fill(t *engine.Task, value cty.Value) {
	id := cty.UnknownVal(cty.String)
	if value.IsKnown() {
		id = value.GetAttr("write_id")
	}
	e.writes.Store(t.Addr, id)
}

func (e *evaluation) Config(t *engine.Task) (cty.Value, error) {
	config, r := e.configs[t], e.byID[t.Addr]
	if r == nil || r.kind.name != "Service" {
		return config, nil
	}
	values := config.AsValueMap()
	for relation, attribute := range map[string]string{"restartOn": "restart_on", "reloadOn": "reload_on"} {
		triggers := map[string]cty.Value{}
		for _, id := range r.related(relation) {
			// One that was taken over as it stood has never been written.
			triggers[id] = cty.StringVal("")
			if written, ok := e.writes.Load(id); ok && !written.(cty.Value).IsNull() {
				triggers[id] = written.(cty.Value)
			}
		}
		if len(triggers) > 0 {
			values[attribute] = cty.MapVal(triggers)
		}
	}
	return cty.ObjectVal(values), nil
}
