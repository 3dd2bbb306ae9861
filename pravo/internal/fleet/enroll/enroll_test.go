package enroll

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/internal/installer"
	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

var (
	secret     = strings.Repeat("5e", 32)
	hubVia     = via.Hub{Address: "hub:1", Router: "c", Operator: "ada", Pass: secret}
	invitation = hubwire.Invitation{Address: "hub:1", Name: "c", HubKey: secret, Secret: secret}
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestASheetBecomesTargets(t *testing.T) {
	text := "Name;SSH;Site;Labels;Via;Join\n" +
		"a;root@192.0.2.1;North End;role=ap, floor=2;\n" +
		"b;2001:db8::1;;;Direct\n" +
		"c;gw:2222;;;" + hubVia.Text() + ";" + invitation.String() + "\n" +
		"d\n"
	got, err := ReadTargets([]byte(text), Target{Way: SSH, Labels: map[string]string{"site": "south"}})
	if err != nil {
		t.Fatal(err)
	}
	south := map[string]string{"site": "south"}
	same(t, "targets", got, []Target{
		{
			Name: "a", SSH: via.SSH{User: "root", Name: "192.0.2.1"}, Way: SSH, Row: 2,
			Labels: map[string]string{"site": "North End", "role": "ap", "floor": "2"},
		},
		{Name: "b", SSH: via.SSH{Name: "2001:db8::1"}, Way: Direct, Row: 3, Labels: south},
		{Name: "c", SSH: via.SSH{Name: "gw", Port: "2222"}, HubVia: &hubVia, Invitation: &invitation, Row: 4, Labels: south},
		{Name: "d", Way: SSH, Row: 5, Labels: south},
	})
}

func TestAFaultySheetIsRefusedWithItsRows(t *testing.T) {
	other := invitation
	other.Name = "z"
	for text, want := range map[string]string{
		"name,ssh\n":                           "no router under its header",
		"name,ssh,Root Password\na,x,y\n":      `column "root password" would become a label`,
		"name,ssh\ngw,x\n\nGW,y\n":             "row 4: the name gw is in row 2 too",
		"name,ssh\na,root@GW\nb,admin@gw:22\n": "row 3: the address ssh://gw is in row 2 too",
		"name,ssh\n,x\nmy gw,y\n":              "a digit\nrow 3: a host's name",
		"name,ssh\na,root:" + secret + "@x\n":  "row 2: an SSH address must be",
		"name,ssh\na,-oProxyCommand=x\n":       "row 2: an SSH address must be",
		"name,ssh,labels\na,x,ap\n":            `row 2: a label is key=value, and "ap" is not`,
		"name,ssh,site,labels\na,x,n,site=s\n": "row 2: label site has two values",
		"name,ssh,site\na,x,\"n\ns\"\n":        `row 2: label "site" must be one line`,
		"name,ssh,site\na,x,{{ host }}\n":      "placeholder",
		"name,ssh,datum/host\na,x,b\n":         "are set by pravo",
		"name,ssh,a=b\na,x,c\n":                "its name has =",

		"name,ssh,via\na,x," + hubVia.Text()[:80]:                         "row 2: via must be direct, ssh, or all",
		"name,ssh,hub\na,x," + hubVia.Text():                              `row 2: label "hub" would put a secret`,
		"name,ssh,labels\na,x," + invitation.String():                     "row 2: a label would put a secret",
		"name,ssh,join\na,x," + invitation.String():                       "row 2: an invitation needs its via",
		"name,ssh,via,join\na,x," + hubVia.Text() + "," + other.String():  "is for z, and the via for c",
		"name,ssh,via\na,x," + hubVia.Text() + "\nb,y," + hubVia.Text():   "row 3: the via hub://hub:1/c is in row 2 too",
		"name,ssh\n" + strings.Repeat("no name,x\n", model.MaxFaults+100): "and 100 more",
	} {
		_, err := ReadTargets([]byte(text), Target{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret[:20]) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestWhichWaysAreTried(t *testing.T) {
	const endpoint, byAlias = "https://192.0.2.1:8443/api/v3", "https://gw:8443/api/v3"
	direct, ssh := way{endpoint: endpoint}, way{byAlias, "ssh://root@gw"}
	for name, c := range map[string]struct {
		old        *model.Binding
		wanted     Way
		host, port string
		want       []way
	}{
		"new":              {nil, AnyWay, "192.0.2.1", "8443", []way{direct, ssh}},
		"jump host":        {nil, AnyWay, "", "8443", []way{ssh}},
		"direct, asked":    {nil, Direct, "", "8443", []way{{endpoint: byAlias}}},
		"ssh, asked":       {&model.Binding{Endpoint: endpoint}, SSH, "192.0.2.1", "8443", []way{ssh}},
		"its own is first": {&model.Binding{Endpoint: byAlias, Via: ssh.via}, AnyWay, "192.0.2.1", "8443", []way{ssh, direct}},
		"a hub stays":      {&model.Binding{Via: hubVia.Text()}, AnyWay, "192.0.2.1", "8443", []way{{via: hubVia.Text()}}},
		"plain HTTP":       {&model.Binding{Endpoint: "http://localhost"}, AnyWay, "", "8443", []way{ssh}},
		"no port":          {nil, AnyWay, "192.0.2.1", "", nil},
	} {
		target := Target{SSH: via.SSH{User: "root", Name: "gw"}, Way: c.wanted}
		v := &visit{enrolment: &enrolment{Target: target}, session: &installer.Session{Host: c.host}, old: c.old}
		if diff := cmp.Diff(c.want, v.candidates(installer.API{Port: c.port}), cmp.AllowUnexported(way{})); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestABindingKeepsWhatIsStillTrue(t *testing.T) {
	for name, c := range map[string]struct {
		old  *model.Binding
		way  way
		want string
	}{
		"new":            {nil, way{endpoint: "e"}, "endpoint=e fingerprint=abcd"},
		"new, by hub":    {nil, way{via: "h"}, "via=h via_env= fingerprint=abcd"},
		"spelt by hand":  {&model.Binding{Endpoint: "e", Fingerprint: "SHA256:AB:CD"}, way{endpoint: "e"}, ""},
		"moved to a hub": {&model.Binding{Endpoint: "e", Fingerprint: "abcd"}, way{via: "h"}, "via=h via_env="},
		"left its hub":   {&model.Binding{Via: "h", Fingerprint: "abcd"}, way{endpoint: "e"}, "endpoint=e via= via_env="},
		"replaced":       {&model.Binding{Endpoint: "e", Fingerprint: "ffff"}, way{endpoint: "e"}, "fingerprint=abcd"},
		"by its issuer":  {&model.Binding{Endpoint: "e", CACert: "ca"}, way{endpoint: "e"}, ""},
		"another name":   {&model.Binding{Endpoint: "e", CACert: "ca"}, way{endpoint: "f"}, "endpoint=f fingerprint=abcd"},
		"insecure":       {&model.Binding{Endpoint: "e", Insecure: true}, way{endpoint: "e"}, "fingerprint=abcd"},
	} {
		var got []string
		for _, m := range changedMembers(c.old, c.way, "abcd") {
			got = append(got, m.Name+"="+m.Value)
		}
		same(t, name, strings.Join(got, " "), c.want)
	}
}

func TestWhoseALedgerSaysThatARouterIs(t *testing.T) {
	const gw, ap = `{"format":1,"host":"gw"}`, `{"format":1,"host":"ap"}`
	for name, c := range map[string]struct {
		heads map[string]string
		want  string
	}{
		"none":                  {nil, ""},
		"ours":                  {map[string]string{"isp": gw, "wifi": ap}, "gw"},
		"another host's":        {map[string]string{"isp": ap, "wifi": gw}, "ap"},
		"another fleet's":       {map[string]string{"": ap}, "ap"},
		"shared under one name": {map[string]string{"wifi": gw}, ""},
	} {
		same(t, name, ownerIn(c.heads, "isp", "gw"), c.want)
	}
}

func TestWhatGitIsToldToIgnore(t *testing.T) {
	for _, c := range []struct{ text, name, want string }{
		{"", ".b.yaml", "/.b.yaml\n/.new-.b.yaml\n"},
		{"*.o", "b", "\n/b\n/.new-b\n"},
		{"b\r\n", "b", "/.new-b\n"},
		{"/b\n/.new-b", "b", ""},
		{"", "[a] b", "/\\[a]\\ b\n/.new-\\[a]\\ b\n"},
	} {
		same(t, c.text+" "+c.name, missingPatterns(c.text, c.name), c.want)
	}
}
