package resources_test

import (
	"strings"
	"testing"
)

func TestDHCPHosts(t *testing.T) {
	const path = "dhcp/hosts"
	manyMACs := strings.Repeat(`"02:00:00:00:00:01",`, 60) + `"02:00:00:00:00:02"`
	checkWrites(t, dhcpRouter, []writeCase{
		{path, "", `{"ip":"10.0.0.9"}`, "macs:required"},
		{path, "", `{"name":"my_nas.lan","ip":"10.0.0.9"}`, "host name=my_nas.lan ip=10.0.0.9"},
		{path, "", `{"duid":"0001","name":"a,b","tag":[""]}`, "name:invalid_format tag[0]:invalid_format"},
		{path, "", `{"name":"nas-"}`, "name:invalid_format"},
		{path, "", `{"name":"3d"}`, "name:invalid_format"},
		{path, "", `{"name":"3dp"}`, "host name=3dp"},
		{path, "", `{"duid":"0001 0002%1","hostid":"ignore"}`, "host duid=0001 0002%1 hostid=ignore"},
		{path, "", `{"duid":"0001","hostid":"::9"}`, "hostid:invalid_format"},
		{path, "", `{"duid":"00:01","hostid":"9"}`, "duid:invalid_format"},
		{path, "", `{"macs":["02:00:00:00:00:01"],"tag":["a"]}`, "name:required"},
		{
			path, "", `{"macs":["02:00:00:00:00:01"],"name":"a","tag":["a"]}`,
			"host name=a mac=02:00:00:00:00:01 tag=[a]",
		},
		{path, "", `{"name":"a","dhcp_option":["3"]}`, "networkid:required"},
		{path, "", `{"name":"a","dhcp_option":["3"],"networkid":"a"}`, "host name=a networkid=a dhcp_option=[3]"},
		{path, "", `{"macs":[` + manyMACs + `]}`, "macs:out_of_range"},
		{path, "host s\noption name a\noption match_tag b", `{"match_tag":["b"]}`, "host name=a match_tag=[b]"},
	})
	checkWritesWith(t, "", files{}, []writeCase{{path, "", `{"duid":"00:01"}`, "host duid=00:01"}})
}

func TestDHCPHostsThatShareAnAddressOrAMAC(t *testing.T) {
	const (
		path   = "dhcp/hosts"
		mac    = `"macs":["02:00:00:00:00:0a"]`
		stored = "host mac=02:00:00:00:00:0a "
		rivals = dhcpRouter + `
config host nas
	option mac '02:00:00:00:00:01 02:00:00:00:00:0A'
	option ip 192.168.1.9
	option instance one
config host banned
	option mac 02:00:00:00:00:02
	option ip ignore
config host retired
	option mac 02:00:00:00:00:03
	option ip 192.168.1.3
	option enable 0
`
		twin = "host s\noption mac 02:00:00:00:00:0a\noption ip 192.168.1.9"
	)
	checkWrites(t, rivals, []writeCase{
		{path, "", `{"name":"a","ip":"192.168.1.9"}`, "ip:conflict"},
		{path, "", `{"name":"a","ip":"192.168.1.9","match_tag":["b"]}`, "ip:conflict"},
		{path, "", `{"name":"a","ip":"ignore"}`, "host name=a ip=ignore"},
		{path, "", `{"macs":["02:00:00:00:00:03"],"ip":"192.168.1.3"}`, "host mac=02:00:00:00:00:03 ip=192.168.1.3"},

		{path, "", `{` + mac + `,"ip":"192.168.0.9"}`, "macs[0]:conflict"},
		{path, "", `{` + mac + `,"name":"a"}`, "macs[0]:conflict"},
		{path, "", `{` + mac + `,"ip":"10.0.0.9"}`, stored + "ip=10.0.0.9"},
		{path, "", `{` + mac + `,"ip":"192.168.1.8","match_tag":["b"]}`, stored + "ip=192.168.1.8 match_tag=[b]"},
		{path, "", `{` + mac + `,"ip":"192.168.1.9","instance":"two"}`, stored + "ip=192.168.1.9 instance=two"},
		{path, "", `{` + mac + `,"ip":"192.168.1.9","enable":false}`, stored + "ip=192.168.1.9 enable=0"},

		{path, twin, `{"name":"a"}`, stored + "ip=192.168.1.9 name=a"},
		{path, twin + "\noption enable 0", `{"enable":true}`, "ip:conflict macs[0]:conflict"},
	})
}
