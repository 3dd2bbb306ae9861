package env

import (
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestVarsAndSheetsTravelBetweenEnvironments(t *testing.T) {
	t.Parallel()
	m := newTeam(t, "")
	r := rig.NewRouter(t).Start()
	put := func(zone, sheet string) {
		m.Put("model/gw.yaml", estate.Documents("type: Host\nname: gw\nvars: {zone: "+zone+"}"))
		m.Put("model/base/north.csv", sheet)
	}
	m.Put("model/base/all.yaml", estate.Documents("type: Layer\nname: base\nvars: {site: north}", `type: FirewallRule
name: "{{ each.name }}"
forEach: {csv: "{{ vars.site }}.csv"}
desired: {target: ACCEPT, match: {src_zone: "{{ vars.zone }}", proto: [tcp], dest_port: "{{ each.port }}"}}`))
	put("wan", "Name;Port\r\nweb;80\r\n")
	m.do(0, "env push --dir model -m first --env prod")
	m.do(0, "env create staging")
	put("lan", "Name;Port\r\nweb;x\r\n")
	check.Contains(t, m.do(6, "env push --dir model -m slip --env staging"), "row 2 of base/north.csv")
	put("lan", "Name;Port\r\nweb;8080\r\n")
	m.do(0, "env push --dir model -m second --env staging")
	m.do(0, "env merge --from staging -m promote")

	m.bindTo("prod", r)
	m.do(0, "fleet apply --auto-approve --env prod")
	check.Contains(t, r.Get("/firewall/rules/web").OK().Body, `"src_zone": "lan"`, `"8080"`)
}

func TestBindFetchesSecretsAndTheServerRunsNoCommand(t *testing.T) {
	t.Parallel()
	m := newTeam(t, "")
	r := rig.NewRouter(t).Start()
	m.Put("model/all.yaml", estate.Documents("type: Host\nname: gw\nlabels: {site: north}", "type: Layer\nname: base",
		`type: WirelessInterface
name: shop
desired: {device: radio0, network: lan, ssid: shop, encryption: psk2, key: {secret: wifi}}`))
	m.Put("get", "#!/bin/sh\necho run >>asked\necho \"hush of $1\"\n")
	m.Put("bindings.yaml", r.Binding("gw", r.Bearer)+
		`defaults: [{match: {labels: {site: north}}, secrets: {wifi: {command: [./get, "{{ labels.site }}"]}}}]`)
	check.Contains(t, m.do(1, "env bind --env prod --bindings bindings.yaml"), "the model has no such host")
	m.do(0, "env push --dir model -m first --env prod")
	m.do(0, "env bind --env prod --bindings bindings.yaml")
	m.do(0, "fleet apply --auto-approve --env prod")
	check.Contains(t, r.File("wireless"), "'hush of north'")

	for _, member := range []string{
		`"secrets":{"wifi":{"command":["./get"]}}`,
		`"sources":{"wifi":{"Command":["./get"]}}`,
	} {
		body := `{"gw":{"endpoint":"https://gw","token":"t",` + member + `}}`
		status, text := m.call("PUT", "/environments/prod/bindings", body)
		check.Equal(t, text, status, 400)
	}
	check.Equal(t, "runs of the command", m.Read("asked"), "run\n")
}
