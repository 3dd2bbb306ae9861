package resources

import (
	"cmp"
	"io/fs"

	"github.com/uapi/uapi/openwrt/uci"
)

// A Config returns a package as it stands, or as earlier writes have staged it.
// An absent package is empty.
type Config func(pkg string) (*uci.Package, error)

// with returns the configuration with one package replaced.
func (config Config) with(name string, p *uci.Package) Config {
	return func(pkg string) (*uci.Package, error) {
		if pkg == name {
			return p, nil
		}
		return config(pkg)
	}
}

// Files are the router's, for the few options that name one.
type Files interface {
	Stat(path string) (fs.FileInfo, error)
	ReadText(path string) (string, error)
}

// A router is one version of all that a section is judged against. It indexes what it is asked for, so that
// judging every section of a package takes no longer than reading it.
type router struct {
	config   Config
	files    Files // nil if they cannot be seen
	packages map[string]*uci.Package
	names    map[*Reference]map[string]bool
	holders  map[*Field]map[string][]*uci.Section
	byName   map[string]map[string][]*uci.Section
	// err is the first failure to read a package.
	err error
}

func newRouter(config Config, files Files) *router {
	return &router{
		config:   config,
		files:    files,
		packages: map[string]*uci.Package{},
		names:    map[*Reference]map[string]bool{},
		holders:  map[*Field]map[string][]*uci.Section{},
		byName:   map[string]map[string][]*uci.Section{},
	}
}

func (r *router) load(pkg string) *uci.Package {
	if r.packages[pkg] == nil {
		p, err := r.config(pkg)
		if err != nil {
			r.err = cmp.Or(r.err, err)
			p = new(uci.Package)
		}
		r.packages[pkg] = p
	}
	return r.packages[pkg]
}

// resolve reports whether a section has a name, and whether that is one which the reference admits.
func (r *router) resolve(ref *Reference, name string) (exists, admitted bool) {
	p := r.load(ref.Package)
	if r.names[ref] == nil {
		r.names[ref] = ref.namesIn(p)
	}
	admitted, exists = r.names[ref][name]
	if !admitted && (ref.Wildcard && name == "*" || ref.also != nil && ref.also(p, name)) {
		return true, true
	}
	return exists, admitted
}

// namesIn says for each name whether its section meets Where.
func (ref *Reference) namesIn(p *uci.Package) map[string]bool {
	names := map[string]bool{}
	for _, s := range p.OfType(ref.Type) {
		name := s.Name
		if ref.By != "" {
			name = s.Get(ref.By)
		}
		names[name] = names[name] || s.Get(ref.Where[0]) == ref.Where[1]
	}
	return names
}

// holding returns the sections of a resource in which a field has a value.
func (r *router) holding(resource *Resource, f *Field, value string) []*uci.Section {
	if r.holders[f] == nil {
		r.holders[f] = map[string][]*uci.Section{}
		for _, s := range resource.Sections(r.load(resource.Package)) {
			held := first(resource.read(f, s))
			r.holders[f][held] = append(r.holders[f][held], s)
		}
	}
	return r.holders[f][value]
}

// named indexes the sections of one type by their option "name".
func (r *router) named(pkg, typ string) map[string][]*uci.Section {
	key := pkg + "." + typ
	if r.byName[key] == nil {
		r.byName[key] = map[string][]*uci.Section{}
		for _, s := range r.load(pkg).OfType(typ) {
			r.byName[key][s.Get("name")] = append(r.byName[key][s.Get("name")], s)
		}
	}
	return r.byName[key]
}
