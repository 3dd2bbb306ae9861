package provider

import (
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/uapi/uapi/resources"
)

type service struct{}

// startWait is how long procd gets to call a started service running.
const startWait = 3 * time.Second

func (service) describe() description {
	return description{
		name: "uapi_service",
		doc:  "The state of an init script. Deleting it stops and disables the service.",
		keys: []string{"name"},
		attributes: []attribute{
			input("name", tftypes.String, required|replacing, "The script in /etc/init.d."),
			formField(resources.ServiceForm, "running"),
			formField(resources.ServiceForm, "enabled"),
			input("restart_on", stringMap, optional|hidden,
				"Restart it when any of these changes, such as a file's `write_id`."),
			input("reload_on", stringMap, optional|hidden, "Reload it when any of these changes."),
		},
	}
}

func (service) path(v values) string { return under("/services", v.text("name")) }

func (s service) find(x *exchange, keys values) (values, error) {
	return s.read(x, values{"name": keys["name"], "running": flag(false), "enabled": flag(false)})
}

func (s service) read(x *exchange, prior values) (values, error) {
	d, err := x.get(s.path(prior))
	if d == nil {
		return nil, err
	}
	state := maps.Clone(prior)
	state["id"] = prior["name"]
	for _, name := range []string{"running", "enabled"} {
		if prior.has(name) {
			state[name] = flag(d.is(name))
		}
	}
	return state, nil
}

func (s service) write(x *exchange, c change) (values, error) {
	was, err := x.do(request{method: http.MethodGet, path: s.path(c.config)})
	if err != nil {
		return nil, err
	}
	body := document{"running": toJSON(c.config["running"]), "enabled": toJSON(c.config["enabled"])}
	now, err := x.do(request{method: http.MethodPut, path: s.path(c.config), body: body})
	// One that is to stop needs nothing, and one that has just started has read its files.
	needsAction := !c.config.has("running") || c.config.is("running") && was.is("running")
	if action := s.action(c); err == nil && action != "" && needsAction {
		now, err = x.do(request{method: http.MethodPost, path: s.path(c.config) + "/" + action})
	}
	if err == nil && c.config.is("running") && x.header.Get("X-Reload-Status") != "deferred" {
		err = s.awaitRunning(x, c.config, now)
	}
	return values{"id": c.config["name"], "origin": text(takenOver)}, err
}

func (service) action(c change) string {
	for _, action := range []string{"restart", "reload"} {
		if triggers := action + "_on"; c.changes(triggers) && !empty(c.config[triggers]) {
			return action
		}
	}
	return ""
}

func (s service) awaitRunning(x *exchange, config values, now document) (err error) {
	deadline := time.Now().Add(startWait)
	for err == nil && !now.is("running") {
		if time.Now().After(deadline) {
			return errors.New("it was started, but does not run; see the router's log. " +
				"For a service without a process, leave running out")
		}
		time.Sleep(startWait / 10)
		now, err = x.get(s.path(config))
	}
	return err
}

func (s service) remove(x *exchange, prior values) error {
	body := document{"running": toJSON(flag(false)), "enabled": toJSON(flag(false))}
	_, err := x.do(request{method: http.MethodPut, path: s.path(prior), body: body})
	return err
}
