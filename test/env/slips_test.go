package env

import (
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
)

func TestTheServerCatchesSlips(t *testing.T) {
	t.Parallel()
	m := newTeam(t, inBolt(t))
	m.rules("a=1")
	m.Put("model/ap/layer.yaml", estate.Documents("type: Layer\nname: ap\nmatch: {labels: {datum/host: far}}"))
	check.Contains(t, m.do(6, "env push --dir model -m edit --env prod"), "names host far, which is not declared")

	m.Put("model/ap/layer.yaml", estate.Documents("type: Layer\nname: ap\nmatch: {labels: {role: ap}}"))
	m.do(0, "env push --dir model -m edit --env prod")
	check.Contains(t, m.do(1, "fleet plan --env prod"), "Warning: ap/layer.yaml:1: layer ap selects no host", "unbound")

	m.Put("bindings.yaml", "GW: {endpoint: 'https://127.0.0.1:1', token: t}\n")
	m.do(0, "env bind --env prod --bindings bindings.yaml")
	check.Contains(t, m.do(1, "fleet plan --env prod"), "GW is bound, but the host is spelt gw")

	status, body := m.call("PUT", "/environments/prod/bindings",
		`{"gw": {"endpoint": "https://127.0.0.1:1", "token": "t", "guard": {"timeout": -5}}}`)
	check.Equal(t, "status", status, 400)
	check.Contains(t, body, "timeout must be a positive number")
}
