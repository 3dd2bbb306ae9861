package resources_test

import "testing"

func TestDHCPWrites(t *testing.T) {
	checkWrites(t, smallRouter, []writeCase{
		{"dhcp/hosts", "", `{"macs":["02:00:00:00:00:01"],"tag":["a"]}`, "host mac=02:00:00:00:00:01 tag=[a]"},
		{"dhcp/hosts", "", `{"duid":"0001","name":"a,b","tag":[""]}`, "name:invalid_format tag[0]:invalid_format"},
	})
}
