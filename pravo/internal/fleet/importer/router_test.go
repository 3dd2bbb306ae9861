package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/resources"
)

// A router reads and writes as the daemon does, with the daemon's own Apply and Judge. test/fleet has the real one.
type router struct {
	t        *testing.T
	packages map[string]*uci.Package
	jobs     []transact.CronJob
	entries  map[string]plan.Entry
	// secrets are those of its binding.
	secrets map[string]string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRouter(t *testing.T, texts map[string]string) *router {
	r := &router{t: t, packages: map[string]*uci.Package{}}
	for pkg, text := range texts {
		r.put(pkg, text)
	}
	return r
}

func (r *router) put(pkg, text string) {
	r.t.Helper()
	p, err := uci.Parse(text)
	must(r.t, err)
	r.packages[pkg] = p
}

func (r *router) read() *transact.State {
	state := &transact.State{
		Packages: map[string]*transact.Package{}, Hashes: map[string]string{transact.Keys: "", transact.CronJobs: ""}, CronJobs: r.jobs,
	}
	for pkg, p := range r.packages {
		state.Packages[pkg], state.Hashes["uci:"+pkg] = &transact.Package{}, "hash"
		for _, s := range p.Sections() {
			read := transact.Section{ID: s.Name, Type: s.Type, Anonymous: s.Anonymous, Options: map[string]transact.Value{}}
			for _, o := range s.Options {
				read.Options[o.Name] = transact.ValueOf(o)
				if raw := resources.Raw(pkg); raw.Withholds(raw.Resource(s.Type), s, o) {
					sum := transact.Candidate(o.Values...)
					read.Options[o.Name], read.Compared = transact.Value{List: o.List, Secret: transact.Secret{Digest: sum[:8], Match: sum}}, true
				}
			}
			state.Packages[pkg].Sections = append(state.Packages[pkg].Sections, read)
		}
	}
	return state
}

// A repository is its files.
type repository map[string][]byte

func documents(docs ...string) []byte {
	return []byte("datum: v1alpha1\n" + strings.Join(docs, "\n---\ndatum: v1alpha1\n") + "\n")
}

// newRepository has the hosts a and b, and a layer for both.
func newRepository(docs ...string) repository {
	return repository{
		"hosts.yaml":      documents("type: Host\nname: a", "type: Host\nname: b"),
		"base/layer.yaml": documents(append([]string{"type: Layer\nname: base"}, docs...)...),
	}
}

func (files repository) importer() *Importer { return New(model.Load(model.TreeOf(files))) }

func (files repository) source(host string, r *router) Source {
	r.t.Helper()
	im := files.importer()
	manifests, err := im.With(nil).Resolve(im.host(host))
	must(r.t, err)
	return Source{manifests[0], r.read(), r.secrets}
}

func (files repository) layerOf(host string, r *router, exclusive bool) *Layer {
	r.t.Helper()
	im := files.importer()
	beneath, err := im.Beneath([]string{host})
	must(r.t, err)
	l, err := im.Import(Source{beneath[0], r.read(), r.secrets}, exclusive)
	must(r.t, err)
	return l
}

func (files repository) write(t *testing.T, l *Layer) string {
	t.Helper()
	text, err := l.Text()
	must(t, err)
	files[l.File] = text
	return string(text)
}

func (files repository) tryPlan(host string, r *router) (*plan.Plan, error) {
	r.t.Helper()
	from := files.source(host, r)
	return new(plan.Planner).Make(plan.Input{Manifest: from.Manifest, Router: from.Router, Entries: r.entries, Secrets: r.secrets})
}

func (files repository) plan(host string, r *router) *plan.Plan {
	r.t.Helper()
	p, err := files.tryPlan(host, r)
	must(r.t, err)
	return p
}

func (files repository) wantConverged(host string, r *router) {
	r.t.Helper()
	for _, a := range files.plan(host, r).Actions {
		r.t.Errorf("the plan of %s would %s %s: %v %s", host, a.Action, a.Resource, a.Fields, a.Reason)
	}
}

func (files repository) apply(host string, r *router) {
	r.t.Helper()
	p, before := files.plan(host, r), maps.Clone(r.packages)
	config := func(packages map[string]*uci.Package) resources.Config {
		return func(pkg string) (*uci.Package, error) { return cmp.Or(packages[pkg], new(uci.Package)), nil }
	}
	var written []resources.Written
	for _, pkg := range p.Packages {
		edits := slices.DeleteFunc(slices.Clone(p.Transaction.Sections), func(e transact.SectionEdit) bool { return e.Package != pkg })
		next, edited, err := transact.Apply(cmp.Or(before[pkg], new(uci.Package)), edits)
		must(r.t, err)
		for _, e := range edited {
			written = append(written, resources.Written{Package: pkg, Old: e.Old, New: e.New, Raw: e.Raw})
		}
		r.packages[pkg] = next
	}
	found, err := resources.Judge(written, config(before), config(r.packages), nil)
	must(r.t, cmp.Or(err, found.Located().Err()))
	r.jobs = slices.DeleteFunc(r.jobs, func(job transact.CronJob) bool { return slices.Contains(p.Transaction.CronJobs.Remove, job) })
	r.jobs, r.entries = append(r.jobs, p.Transaction.CronJobs.Add...), p.Entries
}

// wantSameAs compares meanings, order, secrets and names. A section may keep a name that the original lacks.
func (r *router) wantSameAs(original *router) {
	r.t.Helper()
	both := maps.Clone(r.packages)
	maps.Copy(both, original.packages)
	for pkg := range both {
		got, want := cmp.Or(r.packages[pkg], new(uci.Package)), cmp.Or(original.packages[pkg], new(uci.Package))
		same := slices.EqualFunc(got.Sections(), want.Sections(), func(got, want *uci.Section) bool {
			resource := resources.Raw(pkg).Resource(want.Type)
			lacks := func(o uci.Option) bool {
				has, _ := got.Option(o.Name)
				return plan.IsSecret(pkg, want.Type, o) && (has.List != o.List || !slices.Equal(has.Values, o.Values))
			}
			return plan.Meaning(pkg, resource, got) == plan.Meaning(pkg, resource, want) &&
				(want.Anonymous || got.Name == want.Name) && !slices.ContainsFunc(want.Options, lacks)
		})
		if !same {
			r.t.Errorf("%s is\n%s\nand should mean\n%s", pkg, got.Export(), want.Export())
		}
	}
	if got, want := fmt.Sprint(r.jobs), fmt.Sprint(original.jobs); got != want {
		r.t.Errorf("the jobs are %s, and should be %s", got, want)
	}
}

// secretsOf returns the values that the references of a layer stand for on the router that it was imported from.
func secretsOf(l *Layer) map[string]string {
	values := map[string]string{}
	for _, name := range l.Secrets() {
		values[name] = secretValue
	}
	return values
}

// secretValue is that of every secret of an original.
const secretValue = "MARKER=secret"
