//go:build e2e

package flash

import (
	"os/exec"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/flash"
	"github.com/uapi/uapi/test/internal/rig"
)

// An operation is one row of the power-cut and disk-error matrices.
type operation struct {
	name string
	// prepare, unless nil, arms a window and returns its token.
	prepare func(*flashRouter) string
	do      func(r *flashRouter, token string) rig.Answer
	// status is the answer on a sound disk.
	status int
	effect effect
	// wide marks a row of wideOperations, which is too long for second cuts and for every fault at every step.
	wide bool
	// undoes means that prepare begins with ackAll.
	undoes bool
}

// An effect is what an operation does to the configuration that a reboot would find.
type effect int

const (
	leavesIt effect = iota
	changesIt
	acksIt
	armsIt
	restoresIt
)

const (
	guardThree = `"resources":["firewall","network","raw:extra"],"timeout":600`
	addRoute   = `{"method":"POST","path":"/network/routes","body":{"id":"far","target":"10.9.0.0/16","interface":"lan"}}`
)

func writeOne(r *flashRouter, _ string) rig.Answer { return r.AddRule("ssh") }

func writeTwo(r *flashRouter, _ string) rig.Answer {
	return r.Call("POST", "/batch", rig.Batch(addRoute, `{"method":"POST","path":"/firewall/rules","body":`+rig.Rule("ssh")+`}`))
}

func armThree(r *flashRouter) string { return r.Arm(guardThree) }

// changeThree also makes a package as an editor would, syncing nothing.
func changeThree(r *flashRouter) string {
	token := armThree(r)
	writeTwo(r, token).Want(207)
	r.shell(`echo "config extra" >etc/config/extra`)
	return token
}

func (r *flashRouter) shell(script string) {
	r.T.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.Dir
	check.Exits(r.T, 0, cmd)
}

func rollBack(r *flashRouter, token string) rig.Answer { return r.Rollback(token) }

func ack(r *flashRouter, token string) rig.Answer { return r.Ack(token) }

func reboot(r *flashRouter, _ string) rig.Answer {
	a := rig.Answer{T: r.T, Request: "recover", Status: 200}
	if err := r.Reboot(); err != nil {
		a.Status, a.Body = 500, err.Error()
	}
	r.startBoth()
	return a
}

var operations = []operation{
	{name: "write", do: writeOne, status: 200, effect: changesIt},
	{name: "batch", do: writeTwo, status: 207, effect: changesIt},
	{name: "refused batch", status: 500, do: func(r *flashRouter, _ string) rig.Answer {
		r.Write("/sandbox/network.reject", "10.9.0.0\n")
		return writeTwo(r, "")
	}},
	{name: "arm", status: 202, effect: armsIt, do: func(r *flashRouter, _ string) rig.Answer {
		return r.Call("POST", "/confirm", "{"+guardThree+"}")
	}},
	{name: "batch in a window", prepare: armThree, do: writeTwo, status: 207},
	{name: "deferred reload", status: 200,
		prepare: func(r *flashRouter) string {
			token := r.Arm(guardThree + `,"reload":"deferred"`)
			writeTwo(r, token).Want(207)
			return token
		},
		do: func(r *flashRouter, token string) rig.Answer { return r.Reload(token) },
	},
	{name: "renew", prepare: changeThree, status: 200, do: func(r *flashRouter, token string) rig.Answer { return r.Renew(token, 900) }},
	{name: "ack", prepare: changeThree, do: ack, status: 200, effect: acksIt},
	{name: "restore", prepare: changeThree, do: rollBack, status: 200, effect: restoresIt},
	{name: "restore after uci has changed it back", do: rollBack, status: 200, effect: restoresIt,
		prepare: func(r *flashRouter) string {
			token := armThree(r)
			r.shell("cp -p etc/config/firewall tmp/firewall")
			writeOne(r, token).OK()
			// As libuci commits: it syncs the file, but not the directory.
			r.shell("cd etc/config; cp -p ../../tmp/firewall .new; sync .new; mv .new firewall")
			return token
		},
	},
	{name: "restore at boot", prepare: changeThree, do: reboot, status: 200, effect: restoresIt},
}

// begin returns a running router that is ready for the operation.
func (op operation) begin(t *testing.T, f firmware) (r *flashRouter, token string) {
	t.Helper()
	r = f.powerOn(t, f.image)
	t.Cleanup(r.scrap)
	r.startBoth()
	if op.prepare != nil {
		token = op.prepare(r)
	}
	return r, token
}

// A rehearsal is an operation run on a sound disk.
type rehearsal struct {
	flash.Trace
	// old is what a rollback goes back to, and acked the number of windows in its history.
	old   flash.Image
	acked int
	// before and after are what programs saw.
	before, after configuration
	// answered is what a cut could leave once it was answered.
	answered []flash.Cut
}

func (op operation) rehearse(t *testing.T, f firmware) (run rehearsal) {
	t.Helper()
	run.old = f.image
	if op.undoes {
		changed, _ := operation{prepare: ackAll}.begin(t, f)
		changed.Stop()
		run.old, run.acked = changed.disk.Now(), 1
	}
	r, token := op.begin(t, f)
	run.before = r.configuration()
	run.Trace = r.disk.Watch(func() {
		op.do(r, token).Want(op.status)
		r.awaitRemovals()
	})
	run.after, run.answered = r.configuration(), r.cutsNow()
	r.Stop()
	if len(run.Steps) == 0 {
		t.Fatal("the operation did not touch the disk")
	}
	switch {
	case op.effect == restoresIt, op.effect == acksIt && op.undoes:
		check.Equal(t, "restored configuration", run.after, configurationOf(f.image))
	case (op.changes() || op.wide) && run.after.is(configurationOf(run.old)):
		t.Fatal("the operation changed nothing")
	}
	return run
}

func (r *flashRouter) cutsNow() []flash.Cut { return r.disk.Watch(func() {}).Cuts }

func (op operation) changes() bool { return op.effect == changesIt || op.effect == acksIt }

// windowed means that a window was armed before the operation.
func (op operation) windowed() bool { return op.prepare != nil && op.effect != armsIt }

// unanswered is the promise while the operation runs.
func (op operation) unanswered() promise {
	return promise{old: true, changed: op.changes(), outcome: op.windowed()}
}

// succeeded is the promise once it has been answered as on a sound disk.
func (op operation) succeeded() promise {
	return promise{
		old: !op.changes(), changed: op.changes(), outcome: op.windowed() || op.effect == armsIt,
		checkpoint: op.effect == acksIt,
	}
}

// failed is the promise once it has been refused.
func (op operation) failed() promise { return promise{old: true, outcome: op.windowed()} }
