package test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/uapi/uapi/resources"
)

var oddValues = []string{`null`, `true`, `-1`, `1e400`, `0.5`, `""`, `" "`, `"'"`, `"a\nb"`, `"../é"`, `[]`, `[null]`, `[""]`, `[[1]]`, `{}`, `{"a":null}`}

func (a answer) noServerError(body string) {
	a.t.Helper()
	if a.status == 0 || a.status >= 500 {
		a.t.Errorf("%s with %s: %d %s", a.request, body, a.status, a.body)
	}
}

func TestNoMalformedRequestIsAServerError(t *testing.T) {
	t.Parallel()
	for version, catalogue := range map[string][]*resources.Resource{"v3": resources.All(), "v2": resources.V2()} {
		t.Run(version, func(t *testing.T) {
			r := started(t)
			r.withPackages("apk", apkListFormat)
			c := r.keptAlive()
			if version == "v2" {
				c = c.v2()
			}
			probes, _ := c.probes()
			for _, p := range probes {
				for _, body := range append(oddValues, `{"operations":[null]}`, `{"id":[],".type":1}`, `{`) {
					c.call(p.method, p.path+"?limit=-1&cursor=%00", map[bool]string{true: body}[p.method != "GET" && p.method != "DELETE"]).noServerError(body)
				}
			}
			for _, resource := range catalogue {
				sendOddValues(c, resource)
			}
		})
	}
}

// sendOddValues gives every field each odd value.
func sendOddValues(c *caller, resource *resources.Resource) {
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
		c.call(map[bool]string{true: "PATCH", false: "POST"}[resource.Singleton()], "/"+resource.Path, body).noServerError(body)
	}
}

func (r *router) dial() net.Conn {
	r.t.Helper()
	u, err := url.Parse(r.PlainEndpoint)
	must(r.t, err)
	conn, err := net.Dial("tcp", u.Host)
	must(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	return conn
}

func TestBodyIsNotReadBeforeAuthentication(t *testing.T) {
	r := started(t)
	conn := r.dial()
	fmt.Fprint(conn, "POST /api/v3/firewall/rules HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\nExpect: 100-continue\r\n\r\n")
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(t, err)
	defer resp.Body.Close()
	equal(t, "status", resp.StatusCode, 401)
}

func TestIdleConnectionsCannotKeepAnAckOut(t *testing.T) {
	r := started(t)
	token := r.arm(`"resources":["firewall"]`)
	r.addRule("a").ok()
	var idle []net.Conn
	for range 100 {
		idle = append(idle, r.dial())
	}
	r.ack(token).ok()
	// Its reads would block until the test's end, had the daemon not closed it.
	_, err := idle[0].Read(make([]byte, 1))
	if err == nil {
		t.Error("the oldest idle connection was answered")
	}
}

func TestWaitingWritersLeaveRoomForReads(t *testing.T) {
	r := started(t)
	release := r.holdFirewall()
	answers := make(chan answer)
	for i := range 70 {
		go func() { answers <- r.addRule(fmt.Sprint("r", i)) }()
	}
	for range 70 - 48 {
		(<-answers).refused(423, "locked")
	}
	r.get("/firewall/rules").ok()
	release()
	for range 48 {
		(<-answers).ok()
	}
}
