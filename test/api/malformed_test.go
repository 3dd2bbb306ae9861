package api

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/lifecycle"
	"github.com/uapi/uapi/test/internal/rig"
)

var oddValues = []string{`null`, `true`, `-1`, `1e400`, `0.5`, `""`, `" "`, `"'"`, `"a\nb"`, `"../é"`, `[]`, `[null]`, `[""]`, `[[1]]`, `{}`, `{"a":null}`}

func noServerError(a rig.Answer, body string) {
	a.T.Helper()
	if a.Status == 0 || a.Status >= 500 {
		a.T.Errorf("%s with %s: %d %s", a.Request, body, a.Status, a.Body)
	}
}

func TestNoMalformedRequestIsAServerError(t *testing.T) {
	t.Parallel()
	for version, catalogue := range map[string][]*resources.Resource{"v3": resources.All(), "v2": resources.V2()} {
		t.Run(version, func(t *testing.T) {
			r := lifecycle.Prepare(rig.Started(t))
			r.WithPackages("apk", rig.ApkListFormat)
			c := r.KeptAlive()
			if version == "v2" {
				c = c.V2()
			}
			probes, _ := probes(c)
			for _, p := range probes {
				bodies := slices.Concat(oddValues, []string{`{"operations":[null]}`, `{"id":[],".type":1}`, `{`})
				if p.method == "GET" || p.method == "DELETE" {
					bodies = []string{""}
				}
				for _, body := range bodies {
					noServerError(c.Call(p.method, p.path+"?limit=-1&cursor=%00", body), body)
				}
			}
			for _, resource := range catalogue {
				sendOddValues(c, resource)
			}
		})
	}
}

// sendOddValues gives every field each odd value.
func sendOddValues(c *rig.Caller, resource *resources.Resource) {
	for _, value := range oddValues {
		var flat, nested []string
		for _, f := range resource.Fields {
			if object, key := f.Member(); object == "" {
				flat = append(flat, fmt.Sprintf("%q:%s", key, value))
			} else {
				nested = append(nested, fmt.Sprintf("%q:%s", key, value))
			}
		}
		if nested != nil {
			flat = append(flat, `"match":{`+strings.Join(nested, ",")+"}")
		}
		body := "{" + strings.Join(flat, ",") + "}"
		method := "POST"
		if resource.Singleton() {
			method = "PATCH"
		}
		noServerError(c.Call(method, "/"+resource.Path, body), body)
	}
}

func TestBodyIsNotReadBeforeAuthentication(t *testing.T) {
	r := rig.Started(t)
	conn := r.Dial()
	fmt.Fprint(conn, "POST /api/v3/firewall/rules HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\nExpect: 100-continue\r\n\r\n")
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check.Must(t, err)
	defer resp.Body.Close()
	check.Equal(t, "status", resp.StatusCode, 401)
}

func TestIdleConnectionsCannotKeepAnAckOut(t *testing.T) {
	r := rig.Started(t)
	token := r.Arm(`"resources":["firewall"]`)
	r.AddRule("a").OK()
	var idle []net.Conn
	for range 100 {
		idle = append(idle, r.Dial())
	}
	r.Ack(token).OK()
	// Its reads would block until the test's end, had the daemon not closed it.
	_, err := idle[0].Read(make([]byte, 1))
	if err == nil {
		t.Error("the oldest idle connection was answered")
	}
}

func TestWaitingWritersLeaveRoomForReads(t *testing.T) {
	r := rig.Started(t)
	release := r.HoldFirewall()
	answers := make(chan rig.Answer)
	for i := range 70 {
		go func() { answers <- r.AddRule(fmt.Sprint("r", i)) }()
	}
	for range 70 - 48 {
		(<-answers).Refused(423, "locked")
	}
	r.Get("/firewall/rules").OK()
	release()
	for range 48 {
		(<-answers).OK()
	}
}
