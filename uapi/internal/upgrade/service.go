package upgrade

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/uapi/uapi/internal/bus"
	"github.com/uapi/uapi/internal/procd"
	"github.com/uapi/uapi/openwrt"
)

// The guard is a service that no package owns, so no package manager stops, replaces or removes it.
const (
	guardService openwrt.Service = "uapi-upgrade"

	scriptPath = "/etc/init.d/" + string(guardService)
	bootDir    = "/etc/rc.d"
	// bootLink comes after the log, and before either daemon: the new apply-confirm could hang the boot.
	bootLink = bootDir + "/S12" + string(guardService)

	// GuardCommand and BootFlag are how the program is told to be the guard.
	GuardCommand = "guard-upgrade"
	BootFlag     = "--boot"
)

const script = `#!/bin/sh /etc/rc.common
# uapi has written this for one upgrade of its daemons, and removes it when that ends.

USE_PROCD=1
START=12

PROG=` + guardPath + `

boot() {
	[ ! -x "$PROG" ] || "$PROG" ` + GuardCommand + ` ` + BootFlag + ` || start
}

start_service() {
	procd_open_instance
	procd_set_param command "$PROG" ` + GuardCommand + `
	procd_set_param respawn 3600 1 0
	procd_set_param term_timeout 120
	procd_close_instance
}
`

// installGuard makes sure that the old program runs at the next boot.
func (s *Store) installGuard() error {
	err := errors.Join(
		s.remove(apkIndex, opkgIndex, workDir, runDir),
		s.root.MkdirAll(workDir, 0o700),
		s.root.MkdirAll(runDir, 0o700),
	)
	if err != nil {
		return err
	}
	if err := s.root.Link(programOf("uapi"), guardPath); err != nil {
		return err
	}
	if err := s.root.Sync(workDir); err != nil {
		return err
	}
	if err := s.root.WriteFile(scriptPath, openwrt.NewFile([]byte(script), 0o755)); err != nil {
		return err
	}
	return s.root.WriteNode(bootLink, openwrt.Node{Link: "../init.d/" + string(guardService)}, nil, nil)
}

// startGuard leaves that to procd, which starts another if this one dies.
func (s *Store) startGuard() error {
	if s.exists("/etc/rc.common") {
		return s.root.Control(guardService, "start")
	}
	// A sandbox has no procd.
	guard, err := s.start(&syscall.SysProcAttr{Setsid: true}, os.DevNull, guardPath, GuardCommand)
	if err == nil {
		go guard.Wait() //nolint:errcheck // The record says how it has ended.
	}
	return err
}

// dismissGuard keeps procd from starting it again. One that runs gets a SIGTERM.
func (s *Store) dismissGuard() {
	if conn, err := bus.Dial(s.root.Path("/")); err == nil {
		defer conn.Close()
		_, _ = conn.Call("service", "delete", bus.String("name", string(guardService))) // procd may not hold it
	}
}

// sweep removes all of a closed upgrade but its record. The old programs go before the guard,
// so that a boot can finish the job.
func (s *Store) sweep() {
	s.dropUploads()
	_ = s.remove(apkIndex, opkgIndex, savedDir, workDir, runDir, bootLink, scriptPath) // the next upgrade tries again
}

// remove stops at a failure, so the order of the names holds.
func (s *Store) remove(names ...string) error {
	for _, name := range names {
		if err := s.root.Remove(name); err != nil {
			return err
		}
	}
	return nil
}

// faultOf is empty for a daemon that runs, and would after a reboot.
func (s *Store) faultOf(daemon string) string {
	switch service := openwrt.Service(daemon); {
	case s.root.ConditionOf(service) != openwrt.Runs:
		return "service " + daemon + " does not run"
	case s.root.SkippedAtBoot(service):
		return "service " + daemon + " is not started at boot"
	default:
		return ""
	}
}

// processesOf changes when procd starts a daemon again. It is empty without procd.
func (s *Store) processesOf(daemon string) string {
	conn, err := bus.Dial(s.root.Path("/"))
	if err != nil {
		return ""
	}
	defer conn.Close()
	status, _ := procd.Look(conn, daemon)
	return fmt.Sprint(status.PIDs)
}

// restartDaemons tries both, whatever becomes of the first.
func (s *Store) restartDaemons() (err error) {
	for _, name := range daemons {
		err = errors.Join(err, s.root.Control(openwrt.Service(name), "restart"))
	}
	return err
}

// start runs one of the router's programs, which prints to a file of this machine.
func (s *Store) start(how *syscall.SysProcAttr, output, program string, args ...string) (*os.Process, error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	out, err := os.Create(output)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	argv := append([]string{s.root.Path(program)}, args...)
	return os.StartProcess(argv[0], argv, &os.ProcAttr{Files: []*os.File{null, out, out}, Sys: how})
}
