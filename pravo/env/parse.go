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
)

// A parsed is a tree taken apart.
type parsed struct {
	model
	// unused is the files that are no part of the model. Bindings may be among them, so they are not kept.
	unused []string
}

// parse puts each entity into a file of its own, at a path made from its address. It does not validate.
// Only a worker calls it.
func parse(files tree) (x parsed, _ *fleet.Repository, _ error) {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return fleet.Hidden(name) })
	repo, err := fleet.Load(fleet.TreeOf(files), nil)
	if err != nil {
		return x, nil, err
	}
	entities, err := repo.Entities()
	if err != nil {
		return x, nil, err
	}
	x.model = make(model, len(entities))
	for _, e := range entities {
		id, o := objectOf(e)
		x.model[id] = o
	}
	for _, name := range repo.Sources() {
		x.model[identity{kindFile, name}] = &object{Path: name, Data: files[name]}
	}
	if err := x.addOthers(files, repo); err != nil {
		return x, nil, err
	}
	// With its aliases written out and a file for each document, it must still fit.
	if err := checkBudget(x.tree()); err != nil {
		return x, nil, fmt.Errorf("with a file for each document, and without aliases: %w", err)
	}
	return x, repo, nil
}

func objectOf(e fleet.Entity) (identity, *object) {
	switch e.Type {
	case "Fleet": // there is only one, so another name is a change of it
		return identity{kindFleet, "name"}, &object{Path: "fleet.yaml", Data: e.Text}
	case "Host":
		return identity{kindHost, e.Name}, &object{Path: path.Join("hosts", e.Name, "host.yaml"), Data: e.Text}
	case "Layer":
		return identity{kindLayer, e.Name}, &object{Path: path.Join(e.Layer.Dir(), "layer.yaml"), Data: e.Text}
	default:
		id := identity{kindResource, e.Layer.Name + "[" + e.Type + "[" + e.Name}
		return id, &object{Path: path.Join(e.Layer.Dir(), fileName(e)), Layer: e.Layer.Name, Data: e.Text}
	}
}

func (x *parsed) addOthers(files tree, repo *fleet.Repository) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		switch dir, _, _ := strings.Cut(name, "/"); {
		case repo.HasDocuments(name) || x.model[identity{kindFile, name}] != nil:
		case (dir == "policy" || dir == "policies") && path.Ext(name) == ".cue":
			x.model[identity{kindPolicy, name}] = &object{Path: name, Data: files[name]}
		case name == settingsFile || name == "settings.yml":
			g, err := readGovernance(name, files[name])
			if err != nil {
				return err
			}
			if g != (governance{}) {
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

// validate checks all that "pravo fleet validate" does, but for the policies. Only a worker calls it.
func validate(m model, repo *fleet.Repository) error {
	return cmp.Or(repo.Validate(), repo.CheckNoSecrets(), m.checkPaths())
}

func (m model) policies() []policyFile {
	texts := map[string][]byte{}
	for id, o := range m {
		if id.kind == kindPolicy {
			texts[o.Path] = o.Data
		}
	}
	return policyFiles(texts)
}

func (m model) hasHostsOrLayers() bool {
	for id := range m {
		if id.kind == kindHost || id.kind == kindLayer {
			return true
		}
	}
	return false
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
