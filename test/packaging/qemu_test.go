//go:build e2e

package packaging

import (
	"fmt"
	"os"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestE2EPackagedProgramsOnRouterProcessors(t *testing.T) {
	t.Parallel()
	// Neither processor has an FPU, so a build with the wrong settings dies.
	for arch, qemu := range map[string][2]string{"mips_24kc": {"qemu-mips-static", "24Kc"}, "arm_xscale": {"qemu-arm-static", "pxa270"}} {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			check.Need(t, qemu[0])
			r := rig.NewRouter(t)
			r.Bin = r.Path("/sandbox/bin")
			// Each is unpacked apart, so that uapi finds the emulated apply-confirm on PATH.
			for _, name := range []string{"uapi", "apply-confirm"} {
				r.Write("/sandbox/bin/"+name, fmt.Sprintf("#!/bin/sh\nPATH='%s':$PATH exec %s -cpu %s '%s/usr/sbin/%s' \"$@\"\n",
					r.Bin, qemu[0], qemu[1], unpacked(t, apkFile(t, arch, name)), name))
			}
			check.Must(t, os.Chmod(r.Path("/etc/config/firewall"), 0o640))
			before := r.Start().Files()

			token := r.Arm(`"resources":["firewall"]`)
			r.KeptAlive().AddRule("lost").OK()
			r.Expire(token)
			r.AwaitEnd(token, "deadline")
			r.WantFiles(before)
			r.WantReloads("firewall", "firewall")

			token = r.Arm(`"resources":["firewall"]`)
			r.AddRule("lost").OK()
			check.Must(t, r.Reboot())
			check.Must(t, r.StartDaemons())
			r.AwaitEnd(token, "reboot")
			r.WantFiles(before)

			token = r.Arm(`"resources":["firewall"]`)
			r.AddRule("kept").OK()
			r.KeptAlive().Ack(token).OK()
			r.AwaitEnd(token, "committed")
			check.Contains(t, r.File("firewall"), "'kept'")
		})
	}
}
