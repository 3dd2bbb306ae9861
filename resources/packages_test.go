package resources_test

import (
	"strings"
	"testing"

	"github.com/uapi/uapi/resources"
)

func TestPackageReads(t *testing.T) {
	checkReads(t, []readCase{
		{"fstab/global", "global", `"auto_mount":false`},
		{"fstab/mounts", "mount\noption enabled false", `"enabled":true`},
		{"rpcd/logins", "login\noption read '*'", `"read":null`},
		{"ddns/services", "service", `"enabled":false`},
		{"ddns/services", "service\noption use_ipv6 1", `"ip_network":"wan6"`},
		{"upnpd/config", "upnpd", `"internal_iface":["lan"]`},
		{"acme/certs", "cert\noption use_staging 1", `"staging":true`},
		{"acme/certs", "cert\noption dns dns_cf", `"validation_method":"dns"`},
		{"acme/certs", "cert\noption keylength 2048\noption key_type ec384", `"key_type":"rsa2048"`},
		{"acme/certs", "cert\nlist credentials A=b", `"has_credentials":true`},
		{"watchcat/instances", "watchcat\noption period 1m", `"pingperiod":"12"`},
	})
}

func TestPackageSecrets(t *testing.T) {
	for name := range strings.FieldsSeq(`acme.cert.eab_hmac acme.cert.credentials rpcd.login.password
		ddns.service.password ddns.service.param_enc ddns.service.param_opt ddns.service.update_url
		ddns.service.ip_url ddns.service.proxy`) {
		if part := strings.Split(name, "."); !resources.IsSecret(part[0], part[1], part[2]) {
			t.Errorf("%s is readable", name)
		}
	}
}

func TestFstabAndRpcdWrites(t *testing.T) {
	checkWritesWith(t, "config mount m\noption device /dev/sda1\n", files{"/run/ubus.sock": ""}, []writeCase{
		{"fstab/mounts", "", `{"target":"/mnt"}`, "uuid:required"},
		{"fstab/mounts", "", `{"label":"a","target":"mnt"}`, "target:invalid_format"},
		{"fstab/mounts", "", `{"device":"sda1"}`, "device:conflict"},
		{"fstab/mounts", "", `{"device":"sda1","enabled":false}`, "mount enabled=0 device=sda1"},
		{"fstab/swaps", "", `{}`, "uuid:required"},
		{"rpcd/config", "rpcd s", `{"timeout":601,"socket":"/gone"}`, "socket:conflict timeout:out_of_range"},
		{"rpcd/config", "rpcd s", `{"socket":"/run/ubus.sock"}`, "rpcd socket=/run/ubus.sock"},
		{"rpcd/logins", "", `{"username":"a"}`, "password:required"},
		{"rpcd/logins", "", `{"username":"a","password":"sesame"}`, "password:invalid_format"},
		{"rpcd/logins", "", `{"username":"a","password":"$1$$abc"}`, "login username=a password=$1$$abc"},
	})
}

func TestDDNSWrites(t *testing.T) {
	const (
		path   = "ddns/services"
		sound  = "service s\noption enabled 1\noption domain d\noption update_url u"
		stored = "service enabled=1 domain=d update_url=u"
	)
	checkWrites(t, smallRouter, []writeCase{
		{path, "", `{"interface":"gone"}`, "service interface=gone"},
		{
			path, "", `{"enabled":true,"interface":"gone"}`,
			"interface:conflict lookup_host:required service_name:required",
		},
		{path, sound, `{"service_name":"a.example"}`, "service_name:conflict"},
		{path, sound, `{"update_url":"http://[USERNAME]@a/[PARAMENC]"}`, "param_enc:required username:required"},
		{path, sound, `{"update_url":"http://a/it's"}`, "update_url:invalid_format"},
		{path, sound, `{"param_opt":"a;b"}`, "param_opt:invalid_format"},
		{path, sound, `{"ip_source":"script"}`, "ip_script:required"},
		{path, sound, `{"ip_network":"gone"}`, "ip_network:conflict"},
		{path, sound, `{"ip_network":"gone","ip_source":"web"}`, stored + " ip_source=web ip_network=gone"},
		{path, sound, `{"check_unit":"seconds"}`, "check_interval:out_of_range"},
		{path, sound, `{"check_interval":5}`, stored + " check_interval=5"},
	})
	const named = "service s\noption domain d\noption service_name a"
	installed := files{"/usr/share/ddns": "", "/usr/share/ddns/default/a.json": `{"url":"http://a/[PASSWORD]"}`}
	checkWritesWith(t, "", installed, []writeCase{
		{path, named, `{"enabled":true}`, "password:required"},
		{path, named, `{"enabled":true,"service_name":"b"}`, "service_name:conflict"},
		{path, named, `{"enabled":true,"password":"p"}`, "service domain=d service_name=a enabled=1 password=p"},
	})
}

func TestUpnpdAndMulticastWrites(t *testing.T) {
	const stopped = "upnpd s\noption enabled 0"
	checkWrites(t, smallRouter, []writeCase{
		{"upnpd/config", "upnpd s\noption uuid old", `{"igdv1":true}`, "upnpd uuid=old igdv1=1"},
		{"upnpd/config", stopped, `{"use_stun":true,"upload":1}`, "download:required stun_host:required"},
		{"upnpd/config", stopped, `{"external_zone":"gone"}`, "upnpd enabled=0 external_zone=gone"},
		{"upnpd/config", "upnpd s", `{"internal_iface":["lan","gone"]}`, "internal_iface[1]:conflict"},
		{"upnpd/perm_rules", "", `{"int_addr":"fd00::/8"}`, "int_addr:invalid_format"},
		{
			"igmpproxy/phyints", "", `{"network":"gone","zone":"gone"}`,
			"direction:required network:conflict zone:conflict",
		},
		{"umdns/config", "umdns s", `{"network":["gone"]}`, "network[0]:conflict"},
	})
}

func TestAcmeWrites(t *testing.T) {
	const (
		path = "acme/certs"
		old  = "cert s\nlist domains a\noption keylength 2048"
		idle = "cert s\noption enabled 0"
	)
	checkWrites(t, "", []writeCase{
		{path, "", `{}`, "domains:required"},
		{path, "", `{"domains":["a","*.a"]}`, "domains[1]:conflict"},
		{path, "", `{"domains":["*.a"],"dns":"dns_cf"}`, "cert domains=[*.a] dns=dns_cf"},
		{path, old, `{"validation_method":"dns","calias":"b","dalias":"c"}`, "calias:conflict dns:required"},
		{path, old, `{"key_type":"ec256"}`, "key_type:conflict"},
		{path, old, `{"key_type":"ec256","keylength":null}`, "cert domains=[a] key_type=ec256"},
		{path, idle, `{"credentials":["A='b $c'","D=\"e\""]}`, `cert enabled=0 credentials=[A='b $c' D="e"]`},
		{
			path, idle, `{"credentials":["A=b c","D=\"$e\""]}`,
			"credentials[0]:invalid_format credentials[1]:invalid_format",
		},
	})
}

func TestWatchcatWrites(t *testing.T) {
	const path = "watchcat/instances"
	checkWrites(t, "", []writeCase{
		{path, "", `{"mode":"run_script"}`, "script:required"},
		{path, "", `{"period":"1w"}`, "period:invalid_format"},
		{path, "", `{"period":"1m"}`, "watchcat period=1m"},
		{path, "", `{"period":"1m","pingperiod":"60"}`, "pingperiod:conflict"},
		{
			path, "", `{"mode":"always","pingperiod":"1h","forcedelay":"0"}`,
			"watchcat mode=always pingperiod=1h forcedelay=0",
		},
		{path, "", `{"period":"20","mmifacename":"wwan"}`, "period:out_of_range"},
		{path, "", `{"period":"30","mmifacename":"wwan"}`, "watchcat period=30 mmifacename=wwan"},
	})
}
