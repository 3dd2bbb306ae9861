//go:build compat

package compat

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var freeze = flag.String("freeze", "", "write the samples that this `commit` lacks, with its programs")

// A sample is testdata/COMMIT/NAME.zip, which write made once with that release's programs.
//
// Each use gets a fresh copy, first with the release's programs and then with today's. It checks effects as it
// goes, and notes the values that the programs show or store again. Today's must have all that the release's had.
type sample struct {
	write func(*world)
	uses  map[string]func(*world)
	// since is the commit that a release must include, for a format later than the first.
	since string
}

var samples = map[string]sample{
	"tokens":          tokensSample,
	"rotation":        rotationSample,
	"journal":         journalSample,
	"window":          windowSample,
	"wide-window":     wideWindowSample,
	"checkpoint":      checkpointSample,
	"outcomes":        outcomesSample,
	"state":           stateSample,
	"state-window":    stateWindowSample,
	"plan":            planSample,
	"fleet":           fleetSample,
	"terraform":       terraformSample,
	"environments":    environmentsSample,
	"unknown-options": unknownOptionsSample,
	"hub":             hubSample,
}

func samplePath(release build, name string) string {
	return filepath.Join("testdata", release.name, name+".zip")
}

func TestSamplesOpenWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, release build) {
		files, _ := filepath.Glob(samplePath(release, "*"))
		for _, file := range files {
			if _, ok := samples[strings.TrimSuffix(filepath.Base(file), ".zip")]; !ok {
				t.Errorf("nothing opens %s", file)
			}
		}
		for name, s := range samples {
			if release.has(t, s.since) {
				t.Run(name, func(t *testing.T) { s.compare(t, release, samplePath(release, name)) })
			}
		}
	})
}

// compare takes the uses in turn, as they all listen on the sample's address.
func (s sample) compare(t *testing.T, release build, file string) {
	t.Parallel()
	for _, name := range slices.Sorted(maps.Keys(s.uses)) {
		t.Run(name, func(t *testing.T) {
			use := func(b build) facts {
				w := newWorld(t, b, b)
				defer w.stop()
				w.unpack(file)
				s.uses[name](w)
				return w.facts
			}
			wantKept(t, use(release), use(today(t)))
		})
	}
}

// Today's programs write each sample that no release has yet, so that it is known to work when one freezes it.
func TestNewSamplesCanBeFrozen(t *testing.T) {
	t.Parallel()
	for name, s := range samples {
		if frozen, _ := filepath.Glob(filepath.Join("testdata", "*", name+".zip")); frozen == nil {
			t.Run(name, func(t *testing.T) {
				file := filepath.Join(t.TempDir(), name+".zip")
				s.freeze(t, today(t), file)
				s.compare(t, today(t), file)
			})
		}
	}
}

// TestFreeze never replaces a sample.
func TestFreeze(t *testing.T) {
	if *freeze == "" {
		t.Skip(`this is for "make compat-freeze"`)
	}
	release := released(t, *freeze)
	for name, s := range samples {
		file := samplePath(release, name)
		if _, err := os.Stat(file); err == nil || !release.has(t, s.since) {
			continue
		}
		t.Run(name, func(t *testing.T) { s.freeze(t, release, file) })
	}
}

func (s sample) freeze(t *testing.T, release build, file string) {
	w := newWorld(t, release, release)
	// No connection starts from this address of loopback, so the port that it gets will be free later too.
	w.router.Endpoint = "https://127.0.0.14:0"
	w.noSettling()
	w.boot()
	s.write(w)
	w.stop()
	must(t, os.MkdirAll(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, w.pack(), 0o644))
}
