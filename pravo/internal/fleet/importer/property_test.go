package importer

import (
	"flag"
	"fmt"
	"testing"

	"github.com/uapi/uapi/internal/ucigen"
)

var seeds = flag.Int("seeds", 60, "pairs of routers to generate")

func TestExclusiveImportMakesAnyRouterTheSame(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			a := newRouter(t, ucigen.Router(2*seed, secretValue))
			b := newRouter(t, ucigen.Router(2*seed+1, "another-secret"))
			files := newRepository()
			// In every other case a layer selects the host already, which describes the other router.
			if seed%2 == 1 {
				lower := files.layerOf("b", b, false)
				lower.File, lower.name, lower.precedence, lower.hosts = "base/layer.yaml", "base", 0, []string{"a", "b"}
				files.write(t, lower)
			}
			layer := files.layerOf("a", a, true)
			files.write(t, layer)
			files.wantConverged("a", a)

			b.secrets = map[string]string{}
			for _, name := range files.source("a", a).Manifest.SecretNames() {
				b.secrets[name] = secretValue
			}
			files.apply("a", b)
			b.wantSameAs(a)
			files.wantConverged("a", b)
		})
	}
}

func TestFactoredImportsStillDescribeEachRouter(t *testing.T) {
	for seed := range uint64(*seeds / 5) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			a, b := newRouter(t, ucigen.Router(seed, secretValue)), newRouter(t, ucigen.Router(seed+1, secretValue))
			files := newRepository()
			layers := []*Layer{files.layerOf("a", a, true), files.layerOf("b", b, true)}
			shared := files.importer().Shared([]string{"a", "b"})
			shared.Factor(layers)
			for _, l := range append(layers, shared) {
				files.write(t, l)
			}
			files.wantConverged("a", a)
			files.wantConverged("b", b)
		})
	}
}

func TestAdoptingEachEditInTurnEmptiesThePlan(t *testing.T) {
	for seed := range uint64(*seeds / 25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			files := newRepository()
			files.write(t, files.layerOf("a", newRouter(t, ucigen.Router(seed, secretValue)), true))
			r := newRouter(t, ucigen.Router(seed+100, secretValue))
			for range 100 {
				// A section that is gone must not be planned with a secret that nobody has bound.
				r.secrets = map[string]string{}
				for _, name := range files.source("a", r).Manifest.SecretNames() {
					r.secrets[name] = secretValue
				}
				p := files.plan("a", r)
				if len(p.Actions) == 0 {
					break
				}
				files.adopt(r, p.Actions[0].Resource)
			}
			files.wantConverged("a", r)
		})
	}
}
