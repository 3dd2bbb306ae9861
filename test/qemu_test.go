//go:build e2e

package test

import (
	"fmt"
	"os"
	"testing"
)

func TestE2EPackagedProgramsOnRouterProcessors(t *testing.T) {
	t.Parallel()
	// Neither processor has an FPU, so a build with the wrong settings dies.
	for arch, qemu := range map[string][2]string{"mips_24kc": {"qemu-mips-static", "24Kc"}, "arm_xscale": {"qemu-arm-static", "pxa270"}} {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			need(t, qemu[0])
			r := newRouter(t)
			r.Bin = r.Path("/sandbox/bin")
			// Each is unpacked apart, so that uapi finds the emulated apply-confirm on PATH.
			for _, name := range []string{"uapi", "apply-confirm"} {
				r.write("/sandbox/bin/"+name, fmt.Sprintf("#!/bin/sh\nPATH='%s':$PATH exec %s -cpu %s '%s/usr/sbin/%s' \"$@\"\n",
					r.Bin, qemu[0], qemu[1], unpacked(t, apkFile(t, arch, name)), name))
			}
			must(t, os.Chmod(r.Path("/etc/config/firewall"), 0o640))
			before := r.start().files()

			token := r.arm(`"resources":["firewall"]`)
			r.keptAlive().addRule("lost").ok()
			r.expire(token)
			r.awaitEnd(token, "deadline")
			r.wantFiles(before)
			r.wantReloads("firewall", "firewall")

			token = r.arm(`"resources":["firewall"]`)
			r.addRule("lost").ok()
			must(t, r.Reboot())
			must(t, r.Start())
			r.awaitEnd(token, "reboot")
			r.wantFiles(before)

			token = r.arm(`"resources":["firewall"]`)
			r.addRule("kept").ok()
			r.keptAlive().ack(token).ok()
			r.awaitEnd(token, "committed")
			contains(t, r.file("firewall"), "'kept'")
		})
	}
}
