package via_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/internal/via"
)

var pass = strings.Repeat("5ec2e7", 10) + "5ec2"

func TestParse(t *testing.T) {
	for text, want := range map[string]via.Way{
		"":                             nil,
		"direct\n":                     nil,
		"ssh://gw":                     via.SSH{Name: "gw"},
		"ssh://root@10.0.0.1:2222/\n":  via.SSH{User: "root", Name: "10.0.0.1", Port: "2222"},
		"ssh://root@[2001:db8::1]":     via.SSH{User: "root", Name: "2001:db8::1"},
		"ssh://[fe80::1%25br-lan]:22":  via.SSH{Name: "fe80::1%br-lan", Port: "22"},
		"hub://ada:" + pass + "@h:1/g": via.Hub{Address: "h:1", Router: "g", Operator: "ada", Pass: pass},
	} {
		got, err := via.Parse(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v %s", text, err, diff)
		}
		spelt, ok := got.(interface{ Text() string })
		if !ok {
			continue
		}
		if again, err := via.Parse(spelt.Text()); err != nil || again != got {
			t.Errorf("%q is read back as %v: %v", spelt.Text(), again, err)
		}
		if strings.Contains(got.String(), pass) {
			t.Errorf("%s shows the pass", got)
		}
	}
}

func TestNothingInAViaCanBeAnOptionOrACommand(t *testing.T) {
	for _, text := range []string{
		"ssh://-oProxyCommand=SECRET", "ssh://-oProxyCommand=SECRET@gw", "ssh://root@-F", "ssh://%2DoSECRET@gw",
		"ssh://root@gw -oProxyCommand=SECRET", "ssh://gw?ProxyCommand=SECRET", "ssh://gw/SECRET", "ssh://gw#SECRET",
		"ssh://$(SECRET)", "ssh://`SECRET`", "ssh://a;SECRET", "ssh://a%3BSECRET@gw", "ssh://a%0ASECRET@gw", "ssh://a,SECRET",
		"ssh://root:SECRET@gw", "ssh://gw:-1", "ssh://gw:0", "ssh://gw:65536", "ssh://", "ssh://@gw", "ssh://2001:db8::1",
		"ssh://[fe80::1%25$(SECRET)]", "root@SECRET", "https://SECRET", "hub://SECRET", "hub://ada:SECRET@h:1/g",
		"hub://ada:" + pass + "@h/SECRET", "hub://ada:" + pass + "@h:1/../SECRET", "hub://ada:" + pass[1:] + "@h:1/g",
	} {
		_, err := via.Parse(text)
		if err == nil || strings.Contains(err.Error(), "SECRET") || strings.Contains(err.Error(), pass[1:]) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAFaultThatWillNotPassIsRefused(t *testing.T) {
	const noCipher = "Unable to negotiate with 192.0.2.1 port 22: no matching cipher found. Their offer: 3des-cbc\n"
	for _, said := range []string{
		"config: line 1: Bad configuration option: frob\nconfig: terminating, 1 bad configuration options\n",
		"Bad owner or permissions on /home/ada/.ssh/config\n",
		"Received disconnect from 192.0.2.1 port 22:2: Too many authentication failures\n",
		noCipher,
		noCipher + "Connection closed by UNKNOWN port 65535\n", // at a jump host
	} {
		if err := (via.SSH{Name: "gw"}).Explain(said, "8443"); !via.Is(err, via.Refused) {
			t.Errorf("this is taken to pass by itself: %v", err)
		}
	}
}
