package speed

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

// bareVariable turns the test binary into a bare net/http server that answers with its value.
const bareVariable = "UAPI_TEST_BARE"

func serveBare(body string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		fmt.Printf("http://%s\n", l.Addr())
		err = http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
	}
	panic(err)
}

// bare starts a bare server, as a process of its own like the daemon.
func bare(r *rig.Router, body string) *rig.Caller {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(cmd.Environ(), bareVariable+"="+body)
	out, err := cmd.StdoutPipe()
	check.Must(r.T, err)
	check.Must(r.T, cmd.Start())
	r.T.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	base, err := bufio.NewReader(out).ReadString('\n')
	check.Must(r.T, err)
	return &rig.Caller{Router: r, Bearer: r.Bearer, Base: strings.TrimSpace(base)}
}

// A task is one client's nth piece of work.
type task func(client, n int) error

// hit makes one request on a new connection. It costs far less than an
// http.Client, whose share of the processors would flatter every ratio.
func hit(c *rig.Caller, method, path, body string) error {
	u, err := url.Parse(c.Base)
	if err != nil {
		return err
	}
	conn, err := net.Dial("tcp", u.Host)
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: x\r\nConnection: close\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		method, u.Path+path, c.Bearer, len(body), body)
	status := make([]byte, len("HTTP/1.1 200"))
	if _, err := io.ReadFull(conn, status); err != nil || !bytes.HasSuffix(status, []byte("200")) {
		return fmt.Errorf("%s %s: %q, %w", method, path, status, err)
	}
	_, err = io.Copy(io.Discard, conn)
	return err
}

// A load is clients that repeat a task.
type load struct {
	clients int
	task    task
}

const (
	rounds    = 21
	roundTime = 250 * time.Millisecond
)

// rates runs loads in turn, round after round, so that a busy moment of the
// machine hits them alike. It returns each one's tasks a second, by round.
func rates(b *testing.B, loads ...load) [][]float64 {
	var counter atomic.Int64
	samples := make([][]float64, len(loads))
	for range rounds {
		for i, l := range loads {
			var clients sync.WaitGroup
			start, first := time.Now(), counter.Load()
			for client := range l.clients {
				clients.Go(func() {
					for time.Since(start) < roundTime && !b.Failed() {
						if err := l.task(client, int(counter.Add(1))); err != nil {
							b.Error(err)
						}
					}
				})
			}
			clients.Wait()
			samples[i] = append(samples[i], float64(counter.Load()-first)/time.Since(start).Seconds())
		}
	}
	return samples
}
