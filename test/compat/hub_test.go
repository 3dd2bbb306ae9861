//go:build compat

package compat

// hubSince is the commit that brought hubs and vias.
const hubSince = "12c0840"

// serveHub listens where a sample's routers dial. No connection starts from that address of loopback.
func (w *world) serveHub() {
	w.t.Helper()
	if w.vars["HUB"] == "" {
		w.vars["HUB"] = "127.0.0.15:0"
	}
	match, stop := w.start("pravo hub serve --data data --listen $HUB", `listening on (\S+)\n`)
	w.vars["HUB"], w.stopServer = match[1], stop
}

// hubSample is a hub in the middle of a rotation, with an operator, an open invitation and a router on the old key.
var hubSample = sample{
	since: hubSince,
	write: func(w *world) {
		w.router.API.Kill()
		w.serveHub()
		w.vars["USED"] = w.run(0, "pravo hub invite --data data gw")
		w.run(0, "uapi join $USED")
		w.vars["UAPI_VIA"] = w.run(0, "pravo hub via --data data gw --operator ada")
		w.run(0, "pravo hub rotate-key --data data")
		w.vars["OPEN"] = w.run(0, "pravo hub invite --data data spare --expires-in 876000h")
	},
	uses: map[string]func(*world){"reached, and joined": func(w *world) {
		w.show("pravo hub list --data data --json", "since")
		w.want(w.run(0, "pravo hub via --data data gw --operator ada"), w.vars["UAPI_VIA"])
		w.serveHub()
		w.boot()
		w.run(0, "uapictl guard -- true")
		w.run(1, "uapi join $USED")
		w.run(0, "uapi join $OPEN")
		w.want(w.run(0, "uapi hub"), "name: spare")
	}},
}
