//go:build e2e

package test

import (
	"os/exec"
	"testing"

	"github.com/uapi/uapi/test/internal/flash"
)

// An operation is one row of the power-cut and disk-error matrices.
type operation struct {
	name string
	// prepare, unless nil, arms a window and returns its token.
	prepare func(*flashRouter) string
	do      func(r *flashRouter, token string) answer
	// status is the answer on a sound disk.
	status int
	effect effect
}

// An effect is what an operation does to the configuration that a reboot would find.
type effect int

const (
	leavesIt effect = iota
	changesIt
	armsIt
	restoresIt
)

const (
	guardThree = `"resources":["firewall","network","raw:extra"],"timeout":600`
	addRoute   = `{"method":"POST","path":"/network/routes","body":{"id":"far","target":"10.9.0.0/16","interface":"lan"}}`
)

func writeOne(r *flashRouter, _ string) answer { return r.addRule("ssh") }

func writeTwo(r *flashRouter, _ string) answer {
	return r.call("POST", "/batch", batch(addRoute, `{"method":"POST","path":"/firewall/rules","body":`+rule("ssh")+`}`))
}

func armThree(r *flashRouter) string { return r.arm(guardThree) }

// changeThree also makes a package as an editor would, syncing nothing.
func changeThree(r *flashRouter) string {
	token := armThree(r)
	writeTwo(r, token).want(207)
	r.shell(`echo "config extra" >etc/config/extra`)
	return token
}

func (r *flashRouter) shell(script string) {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.Dir
	exits(r.t, 0, cmd)
}

func rollBack(r *flashRouter, token string) answer { return r.rollback(token) }

var operations = []operation{
	{name: "write", do: writeOne, status: 200, effect: changesIt},
	{name: "batch", do: writeTwo, status: 207, effect: changesIt},
	{name: "refused batch", status: 500, do: func(r *flashRouter, _ string) answer {
		r.write("/sandbox/network.reject", "10.9.0.0\n")
		return writeTwo(r, "")
	}},
	{name: "arm", status: 202, effect: armsIt, do: func(r *flashRouter, _ string) answer {
		return r.call("POST", "/confirm", "{"+guardThree+"}")
	}},
	{name: "batch in a window", prepare: armThree, do: writeTwo, status: 207},
	{name: "deferred reload", status: 200,
		prepare: func(r *flashRouter) string {
			token := r.arm(guardThree + `,"reload":"deferred"`)
			writeTwo(r, token).want(207)
			return token
		},
		do: func(r *flashRouter, token string) answer { return r.reload(token) },
	},
	{name: "renew", prepare: changeThree, status: 200, do: func(r *flashRouter, token string) answer { return r.renew(token, 900) }},
	{name: "ack", prepare: changeThree, status: 200, effect: changesIt, do: func(r *flashRouter, token string) answer { return r.ack(token) }},
	{name: "restore", prepare: changeThree, do: rollBack, status: 200, effect: restoresIt},
	{name: "restore after uci has changed it back", do: rollBack, status: 200, effect: restoresIt,
		prepare: func(r *flashRouter) string {
			token := armThree(r)
			r.shell("cp -p etc/config/firewall tmp/firewall")
			writeOne(r, token).ok()
			// As libuci commits: it syncs the file, but not the directory.
			r.shell("cd etc/config; cp -p ../../tmp/firewall .new; sync .new; mv .new firewall")
			return token
		},
	},
	{name: "restore at boot", prepare: changeThree, status: 200, effect: restoresIt, do: func(r *flashRouter, _ string) answer {
		a := answer{t: r.t, request: "recover", status: 200}
		if err := r.Reboot(); err != nil {
			a.status, a.body = 500, err.Error()
		}
		r.startBoth()
		return a
	}},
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
	// before and after are what programs saw.
	before, after configuration
	// answered is what a cut could leave once it was answered.
	answered []flash.Cut
}

func (op operation) rehearse(t *testing.T, f firmware) (run rehearsal) {
	t.Helper()
	r, token := op.begin(t, f)
	run.before = r.configuration()
	run.Trace = r.disk.Watch(func() { op.do(r, token).want(op.status) })
	run.after, run.answered = r.configuration(), r.cutsNow()
	r.Stop()
	if len(run.Steps) == 0 {
		t.Fatal("the operation did not touch the disk")
	}
	if old := configurationOf(f.image); op.effect == changesIt && run.after.is(old) {
		t.Fatal("the operation changed nothing")
	} else if op.effect == restoresIt {
		equal(t, "restored configuration", run.after, old)
	}
	return run
}

func (r *flashRouter) cutsNow() []flash.Cut { return r.disk.Watch(func() {}).Cuts }

// unanswered is the promise while the operation runs.
func (op operation) unanswered() promise {
	return promise{old: true, changed: op.effect == changesIt, outcome: op.prepare != nil}
}

// succeeded is the promise once it has been answered as on a sound disk.
func (op operation) succeeded() promise {
	return promise{old: op.effect != changesIt, changed: op.effect == changesIt, outcome: op.prepare != nil || op.effect == armsIt}
}

// failed is the promise once it has been refused.
func (op operation) failed() promise { return promise{old: true, outcome: op.prepare != nil} }
