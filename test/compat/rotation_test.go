//go:build compat

package compat

import (
	"fmt"
	"testing"
	"time"
)

// rotationSince is the commit that brought renewable tokens and successors.
const rotationSince = "696fe7d"

func (w *world) rotateAs(name, path string) string {
	now := fmt.Sprintf(`{"now": %d}`, time.Now().Unix())
	return w.request(200, "POST", w.router.PlainEndpoint+path, w.vars[name], now)
}

func (w *world) whoamiAs(status int, name string) string {
	return w.request(status, "GET", w.router.PlainEndpoint+"/auth/whoami", w.vars[name], "")
}

// rotationSample is a renewable token with a successor that is not committed.
var rotationSample = sample{
	since: rotationSince,
	write: func(w *world) {
		w.vars["old"] = w.run(0, "uapi token create --name ci --scope system:ro --expires-in 36500d --renewable")
		w.vars["successor"] = decode[struct{ Bearer string }](w.t, w.rotateAs("old", "/auth/rotate")).Bearer
	},
	uses: map[string]func(*world){"commit": func(w *world) {
		w.boot()
		w.noteValues("whoami", w.whoamiAs(200, "old"), "last_used_at")
		w.want(w.rotateAs("successor", "/auth/rotate/commit"), `"renewable_for": 3153600000`)
		w.whoamiAs(401, "old")
		w.whoamiAs(200, "successor")
	}},
}

func eachReleaseWithoutRotation(t *testing.T, test func(t *testing.T, release build)) {
	eachRelease(t, func(t *testing.T, release build) {
		if release.has(t, rotationSince) {
			t.Skip("it rotates")
		}
		test(t, release)
	})
}

func TestAnOlderDaemonReadsARotatingTokenAsAPlainOne(t *testing.T) {
	eachReleaseWithoutRotation(t, func(t *testing.T, release build) {
		w := newWorld(t, today(t), today(t))
		w.boot()
		rotationSample.write(w)
		w.router.Stop()
		w.router.Bin = release.bin
		w.boot()
		w.whoamiAs(200, "old")
		w.whoamiAs(401, "successor")
	})
}

func TestAnOlderDaemonHasItsTokenRotatedByMinting(t *testing.T) {
	eachReleaseWithoutRotation(t, func(t *testing.T, release build) {
		const rotate = "pravo fleet -C model token rotate"
		w := newFleetWorld(t, today(t), release, "--scope *:rw --expires-in 30d --allowed-cidr 127.0.0.0/8")
		w.declare("WirelessInterface shop {device: radio0, ssid: shop, encryption: psk2, key: {secret: wifi}}")
		w.converge()
		before := w.run(0, "uapi token list")
		w.want(w.said(1, rotate+" --keep-old"), "needs a later uapi")
		w.want(w.run(0, rotate), "1 rotated")
		w.whoamiAs(401, "UAPI_TOKEN")
		w.want(w.run(0, "uapi token list"), before)
		w.wantConfig("uapi", "!_rotating_")
		w.run(0, planFleet)

		w.vars["UAPI_TOKEN"] = w.run(0, "uapi token create --name narrow "+typedScopes)
		w.bindWithSecret()
		w.want(w.said(1, rotate), "too old for renewable ones")
	})
}
