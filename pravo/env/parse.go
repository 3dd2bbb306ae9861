package env

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/uapi/uapi/pravo/fleet"
	"github.com/uapi/uapi/pravo/policy"
)

// A parsed is a tree taken apart.
type parsed struct {
	model
	repo *fleet.Repository
	// unused is the files that are no part of the model. Bindings may be among them, so they are not kept.
	unused []string
}

// parse puts each entity into a file of its own, at a path made from its address. It does not validate.
func (p *Plane) parse(files tree) (x parsed, err error) {
	var used budget
	for name, data := range files {
		if err := used.add(name, int64(len(data))); err != nil {
			return x, err
		}
	}
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return fleet.Hidden(name) })
	if x.repo, err = fleet.Load(fleet.TreeOf(files), p.Provider.Schemas); err != nil {
		return x, err
	}
	entities, err := x.repo.Entities()
	if err != nil {
		return x, err
	}
	x.model = make(model, len(entities))
	for _, e := range entities {
		switch e.Type {
		case "Host":
			x.model[identity{kindHost, e.Name}] = &object{Path: path.Join("hosts", e.Name, "host.yaml"), Data: e.Text}
		case "Layer":
			x.model[identity{kindLayer, e.Name}] = &object{Path: path.Join(e.Layer.Dir(), "layer.yaml"), Data: e.Text}
		default:
			x.model[identity{kindResource, e.Layer.Name + "[" + e.Type + "[" + e.Name}] = &object{path.Join(e.Layer.Dir(), fileName(e)), e.Layer.Name, e.Text}
		}
	}
	for _, name := range x.repo.Sources() {
		x.model[identity{kindFile, name}] = &object{Path: name, Data: files[name]}
	}
	return x, x.addOthers(files)
}

func (x *parsed) addOthers(files tree) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		switch dir, _, _ := strings.Cut(name, "/"); {
		case x.repo.HasDocuments(name) || x.model[identity{kindFile, name}] != nil:
		case (dir == "policy" || dir == "policies") && path.Ext(name) == ".cue":
			x.model[identity{kindPolicy, name}] = &object{Path: name, Data: files[name]}
		case name == settingsFile || name == "settings.yml":
			g, err := readGovernance(name, files[name])
			if err != nil {
				return err
			} else if g != (governance{}) {
				x.model[identity{kindSetting, governanceKey}] = &object{Path: settingsFile, Data: g.text()}
			}
		default:
			x.unused = append(x.unused, name)
		}
	}
	return nil
}

// fileName is in the layer's own directory, where no other layer can claim it.
func fileName(e fleet.Entity) string {
	const longest = 120
	name := url.QueryEscape(e.Name)
	if len(name) > longest {
		name = name[:longest-17] + "~" + hashOf(e.Name)[:16]
	}
	return e.Type + "." + name + ".yaml"
}

// validate is parse, and all that "pravo fleet validate" checks.
func (p *Plane) validate(files tree) (parsed, error) {
	x, err := p.parse(files)
	if err != nil {
		return x, err
	}
	_, err = x.repo.Resolve(x.repo.Hosts...)
	_, badPolicy := x.policies()
	return x, BadModel.wrap(cmp.Or(err, x.repo.CheckNoSecrets(), badPolicy, x.checkPaths()))
}

func (m model) policies() (all []*policy.Policy, _ error) {
	for id, o := range m {
		if id.kind == kindPolicy {
			rule, err := policy.Compile(o.Path, o.Data)
			if err != nil {
				return nil, err
			}
			all = append(all, rule)
		}
	}
	slices.SortFunc(all, func(a, b *policy.Policy) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

// checkPaths refuses a source that stands where a document's file, or its directory, has to be.
func (m model) checkPaths() error {
	taken := make(map[string]bool, len(m))
	for _, o := range m {
		if taken[o.Path] {
			return fmt.Errorf("%s is needed for a document; give the file another name", o.Path)
		}
		taken[o.Path] = true
	}
	for name := range taken {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if taken[dir] {
				return fmt.Errorf("%s is needed as a directory, for %s; give the file another name", dir, name)
			}
		}
	}
	return nil
}
