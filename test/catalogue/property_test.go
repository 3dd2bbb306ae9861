package catalogue

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/generate"
	"github.com/uapi/uapi/test/internal/lifecycle"
	"github.com/uapi/uapi/test/internal/rig"
)

// sectionsOfEach is how many sections are made of a resource, beside one for every four fields.
const sectionsOfEach = 10

func TestAReadOfAnyValidSectionSentBackWritesNothing(t *testing.T) {
	t.Parallel()
	router := lifecycle.Prepare(rig.NewRouter(t))
	packages := map[string]*uci.Package{}
	for name := range router.Files() {
		packages[name] = router.Parsed(name)
	}
	inV2 := map[string]*resources.Resource{}
	for _, r := range resources.V2() {
		inV2[r.Path] = r
	}
	for i, r := range resources.All() {
		random := rand.New(rand.NewPCG(15, uint64(i)))
		id := lifecycle.IDOf(r, "made")
		own, _ := configOf(packages, "", nil)(r.Package)
		if taken := own.Section(id); taken != nil {
			own, _ = own.Remove(taken)
		}
		g := &generate.Generator{Rand: random, Config: configOf(packages, r.Package, own)}
		for range sectionsOfEach + len(r.Fields)/4 {
			w, ok := g.Write(r, id, random.IntN(12))
			if !ok {
				t.Errorf("%s: no valid section was found", r.Path)
				break
			}
			p, s, err := r.Apply(w, g.Config)
			check.Must(t, err)
			p, err = p.Update(s, respell(random, r, s))
			check.Must(t, err)
			config := configOf(packages, r.Package, p)
			sendBack(t, r, config, s.Name)
			if inV2[r.Path] != nil {
				sendBack(t, inV2[r.Path], config, s.Name)
			}
		}
	}
}

// configOf replaces one of the packages with p.
func configOf(packages map[string]*uci.Package, replaced string, p *uci.Package) resources.Config {
	return func(name string) (*uci.Package, error) {
		switch {
		case name == replaced:
			return p, nil
		case packages[name] == nil:
			return new(uci.Package), nil
		default:
			return packages[name], nil
		}
	}
}

// sendBack has no raw scopes, as nothing that needs them may be touched.
func sendBack(t *testing.T, r *resources.Resource, config resources.Config, id string) {
	t.Helper()
	before, _ := config(r.Package)
	s := r.Find(before, id)
	digest := func(parts ...string) string { return strconv.Itoa(len(parts)) }
	for _, w := range []resources.Write{
		{Verb: resources.Replace, Body: r.View(s).AppendTo(nil, nil)},
		{Verb: resources.Merge, Body: r.View(s).AppendTo(nil, nil)},
		{Verb: resources.Replace, Body: r.StoredView(s, digest).JSON, Stored: true},
		{Verb: resources.Merge, Body: r.StoredView(s, digest).JSON, Stored: true},
	} {
		w.ID = id
		if after, written, err := r.Apply(w, config); err != nil || after != before {
			t.Fatalf("%s: %v\nread as %s\nbecame %v, %v", r.Path, s, w.Body, written, err)
		}
	}
}

var (
	wordsForTrue  = []string{"1", "true", "on", "yes", "enabled"}
	wordsForFalse = []string{"0", "false", "off", "no", "disabled"}
)

// respell writes a section as people and other programs do, and adds an option that no field models.
func respell(random *rand.Rand, r *resources.Resource, s *uci.Section) *uci.Section {
	next := s.Clone()
	for _, o := range s.Options {
		at := slices.IndexFunc(r.Fields, func(f resources.Field) bool { return f.StoredAs() == o.Name })
		if at < 0 || random.IntN(2) == 0 {
			continue
		}
		text := s.Get(o.Name)
		number, err := strconv.ParseUint(text, 10, 32)
		switch f := &r.Fields[at]; {
		case f.Kind == resources.Bool && text == "1":
			next.Set(o.Name, wordsForTrue[random.IntN(len(wordsForTrue))])
		case f.Kind == resources.Bool:
			next.Set(o.Name, wordsForFalse[random.IntN(len(wordsForFalse))])
		case err == nil && f.Kind != resources.String:
			next.Set(o.Name, fmt.Sprintf([]string{"0x%x", "0%o", " %d"}[random.IntN(3)], number))
		case o.List:
			next.Set(o.Name, strings.Join(o.Values, "  "))
		case f.Enum != nil && o.Name != "proto":
			next.Set(o.Name, strings.ToLower(text[:1+random.IntN(len(text))]))
		default:
			next.SetList(o.Name, strings.Fields(text))
		}
	}
	next.Set("vendor_option", "caf\xe9")
	return next
}
