package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const startWait = 30 * time.Second

// A Daemon is a running program. A nil one is not running.
type Daemon struct {
	cmd    *exec.Cmd
	exited chan struct{}
	// LogFile holds what it printed. With no syslog, that includes its log.
	LogFile string
}

// Pid is the daemon's process id.
func (d *Daemon) Pid() int { return d.cmd.Process.Pid }

// Signal sends a signal, and does not wait.
func (d *Daemon) Signal(sig syscall.Signal) error { return d.cmd.Process.Signal(sig) }

// Kill is kill -9, and returns when the process has gone.
func (d *Daemon) Kill() {
	if d != nil {
		_ = d.cmd.Process.Kill()
		<-d.exited
	}
}

// Log returns what the daemon has printed.
func (d *Daemon) Log() string {
	log, _ := os.ReadFile(d.LogFile)
	return string(log)
}

func (r *Router) start(ready func(*Daemon) bool, program string, args ...string) (*Daemon, error) {
	return startDaemon(r.Command(program, args...), r.Path("/sandbox"), program, ready)
}

func startDaemon(cmd *exec.Cmd, logDir, program string, ready func(*Daemon) bool) (*Daemon, error) {
	log, err := os.CreateTemp(logDir, program+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	d := &Daemon{cmd: cmd, exited: make(chan struct{}), LogFile: log.Name()}
	d.cmd.Stdout, d.cmd.Stderr = log, log
	d.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := d.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = d.cmd.Wait()
		close(d.exited)
	}()
	for giveUp := time.After(startWait); !ready(d); {
		select {
		case <-time.After(5 * time.Millisecond):
			continue
		case <-d.exited:
		case <-giveUp:
			d.Kill()
		}
		return nil, fmt.Errorf("%s did not start: %s", program, d.Log())
	}
	return d, nil
}

// StartDaemons starts both daemons.
func (r *Router) StartDaemons() error { return errors.Join(r.StartSupervisor(), r.StartAPI()) }

// Stop kills both daemons.
func (r *Router) Stop() {
	r.API.Kill()
	r.Supervisor.Kill()
}

// StartSupervisor starts "apply-confirm supervise", as procd would.
func (r *Router) StartSupervisor() (err error) {
	r.Supervisor, err = r.start(func(d *Daemon) bool {
		beat, _ := os.ReadFile(r.Path("/var/run/apply-confirm/supervisor"))
		return bytes.HasPrefix(bytes.TrimSpace(beat), fmt.Appendf(nil, "%d ", d.Pid()))
	}, "apply-confirm", "supervise")
	return err
}

var listening = regexp.MustCompile(`listening on (https://\S+)\n(?s:.*)listening on (http://\S+)\n`)

// StartAPI starts "uapi serve" on loopback, with and without TLS.
func (r *Router) StartAPI() (err error) {
	r.API, err = r.start(func(d *Daemon) bool {
		urls := listening.FindStringSubmatch(d.Log())
		if urls != nil {
			r.Endpoint, r.PlainEndpoint = urls[1]+"/api/v3", urls[2]+"/api/v3"
		}
		return urls != nil
	}, "uapi", "serve", "--https", address(r.Endpoint), "--http", address(r.PlainEndpoint))
	if err == nil && r.Fingerprint == "" {
		r.Fingerprint, err = r.Output("uapi", "fingerprint")
	}
	return err
}

// StartPortless starts "uapi serve" with no listener, so that only a hub leads to it.
func (r *Router) StartPortless() (err error) {
	r.Endpoint, r.PlainEndpoint = "", ""
	ready := func(d *Daemon) bool { return strings.Contains(d.Log(), "listening on no port") }
	if r.API, err = r.start(ready, "uapi", "serve", "--https", "none"); err == nil {
		r.Fingerprint, err = r.Output("uapi", "fingerprint")
	}
	return err
}

func address(endpoint string) string {
	if u, err := url.Parse(endpoint); err == nil && u.Host != "" {
		return u.Host
	}
	return "127.0.0.1:0"
}
