package resources_test

import (
	"slices"
	"testing"

	"github.com/uapi/uapi/resources"
)

func TestSystemReads(t *testing.T) {
	checkReads(t, []readCase{
		{"system", "system\noption log_ip 192.0.2.14", `"log_proto":"udp","log_remote":true`},
		{"system", "system\noption ttylogin true", `"ttylogin":false`},
		{"system/leds", "led\noption mode 'link tx'", `"mode":["link","tx"]`},
		{"system/gpio_switches", "gpio_switch\noption value off", `"value":true`},
		{"system/gpio_switches", "gpio_switch\noption value 0", `"value":false`},
	})
}

func TestSystemWrites(t *testing.T) {
	const (
		remote   = "system s\noption log_ip 192.0.2.14"
		buffered = "system s\noption log_size 64\noption log_buffer_size 256"
	)
	checkWrites(t, smallRouter, []writeCase{
		{"system", remote, `{"managed":true,"log_remote":true,"log_port":514}`, "system log_ip=192.0.2.14"},
		{"system", remote, `{"log_remote":false}`, "system log_ip=192.0.2.14 log_remote=0"},
		{"system", "system s", `{"conloglevel":9}`, "conloglevel:out_of_range"},

		{"system", buffered, `{"log_size":128}`, "log_size:conflict"},
		{"system", buffered, `{"log_size":128,"log_buffer_size":null}`, "system log_size=128"},
		{"system", buffered, `{"log_size":64,"hostname":"a"}`, "system log_size=64 log_buffer_size=256 hostname=a"},
		{
			"system", buffered + "\noption log_file /l", `{"log_size":8}`,
			"system log_size=8 log_buffer_size=256 log_file=/l",
		},
		{"system", "system s\noption log_size 64", `{"log_buffer_size":8}`, "system log_size=64 log_buffer_size=8"},

		{"system/timeservers", "", `{"id":"backup","server":["a"]}`, "id:conflict"},
		{"system/timeservers", "", `{"id":"ntp"}`, "timeserver"},
		{"system/timeservers", "timeserver s\noption server b", `{"server":["a"]}`, "timeserver server=[a]"},
		{"system/timeservers", "", `{"use_dhcp":false,"enable_server":true}`, "timeserver enable_server=1 use_dhcp=0"},
		{"system/timeservers", "", `{"use_dhcp":false,"enabled":false}`, "timeserver enabled=0 use_dhcp=0"},
		{"system/timeservers", "", `{"dhcp_interface":["lan_6","gone"]}`, "dhcp_interface[1]:conflict"},

		{
			"system/leds", "", `{"sysfs":"a","trigger":"netdev","mode":["link","up"]}`,
			"dev:required mode[1]:invalid_format",
		},
		{"system/leds", "", `{"sysfs":"a","trigger":"../b"}`, "trigger:invalid_format"},
		{"system/gpio_switches", "", `{"value":true}`, "gpio_pin:required"},
	})
	checkWritesWith(t, "", files{"/sys/class/leds": "", "/sys/class/leds/red:wan": ""}, []writeCase{
		{"system/leds", "", `{"sysfs":"red:wan"}`, "led sysfs=red:wan"},
		{"system/leds", "", `{"sysfs":"red:lan"}`, "sysfs:conflict"},
	})
}

func TestNewTimeserverIsTheOneThatIsRead(t *testing.T) {
	v2 := resources.V2()
	inV2 := v2[slices.IndexFunc(v2, func(r *resources.Resource) bool { return r.Path == "system/timeservers" })]
	w := resources.Write{Verb: resources.Create, Body: []byte(`{}`), ULID: "0"}
	for want, r := range map[string]*resources.Resource{"ntp": find(t, inV2.Path), "t_0": inV2} {
		if _, s, err := r.Apply(w, everywhere(t, "")); err != nil || s.Name != want {
			t.Errorf("got %v, %v, want the id %s", s, err, want)
		}
	}
	checkWrites(t, "config timeserver ntp\n", []writeCase{
		{"system/timeservers", "", `{"server":["a"]}`, "id:conflict"},
		{"system/timeservers", "", `{}`, "timeserver"},
	})
}
