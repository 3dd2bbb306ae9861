package env

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
	"github.com/uapi/uapi/test/internal/sandbox"
)

func TestTheServerReachesARouterThroughItsOwnHub(t *testing.T) {
	t.Parallel()
	m := unfoundedTeam(t, "")
	m.tokens["ada"] = m.token(m.Command("serve", "init", "--data", m.data, "--org", "acme", "--admin", "ada"))
	m.start("--hub-listen", "127.0.0.1:0")
	hub := &rig.Hub{Hub: &sandbox.Hub{Dir: m.data, Bin: rig.Bin}, T: t}
	r := rig.NewRouter(t).Start()
	hub.Admit(r, "gw")
	r.Endpoint = ""

	m.push("prod", "a=1")
	m.bindTo("prod", r)
	check.Contains(t, m.do(0, "fleet apply --auto-approve --env prod"), "applied")
	r.WantReloads("firewall")
	log, err := os.ReadFile(m.log)
	check.Must(t, err)
	check.Lacks(t, m.said.String()+string(log)+m.stored(), "hub://default:")
}

func TestAMembersViaCannotRunACommand(t *testing.T) {
	t.Parallel()
	m := newTeam(t, "")
	bind := func(member, via string) (int, string) {
		quoted, err := json.Marshal(via)
		check.Must(t, err)
		members := fmt.Sprintf(member, quoted)
		return m.call(http.MethodPut, "/environments/prod/bindings", `{"gw":{"endpoint":"https://gw","token":"t",`+members+`}}`)
	}
	for _, member := range []string{`"via":%s`, `"guard":{"ack_via":%s}`} {
		for _, via := range []string{"ssh://-oProxyCommand=id", "ssh://-oProxyCommand=id@gw", "ssh://gw?ProxyCommand=id", "ssh://`id`"} {
			status, text := bind(member, via)
			check.Equal(t, "status for "+via, status, http.StatusBadRequest)
			check.Contains(t, text, "via must be ssh://")
		}
		status, text := bind(member, "ssh://root@gw")
		check.Equal(t, text, status < 300, true)
	}
}
