package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A target is the Go settings of one build, as environment variables.
type target string

// routers maps each target to the OpenWrt architectures that it serves. ARM without
// an FPU in its name is GOARM=5, and MIPS is softfloat: the kernel emulates no FPU.
var routers = map[target]string{
	"GOARCH=amd64 GOAMD64=v1":    "x86_64",
	"GOARCH=386 GO386=sse2":      "i386_pentium4",
	"GOARCH=386 GO386=softfloat": "i386_pentium-mmx",
	"GOARCH=arm64 GOARM64=v8.0":  "aarch64_generic aarch64_cortex-a53 aarch64_cortex-a72 aarch64_cortex-a76",
	"GOARCH=arm GOARM=7": "arm_cortex-a5_vfpv4 arm_cortex-a7_neon-vfpv4 arm_cortex-a7_vfpv4 arm_cortex-a8_vfpv3 " +
		"arm_cortex-a9_neon arm_cortex-a9_vfpv3-d16 arm_cortex-a15_neon-vfpv4",
	"GOARCH=arm GOARM=6":                 "arm_arm1176jzf-s_vfp",
	"GOARCH=arm GOARM=5":                 "arm_cortex-a7 arm_cortex-a9 arm_arm926ej-s arm_xscale",
	"GOARCH=mips GOMIPS=softfloat":       "mips_24kc mips_4kec mips_mips32",
	"GOARCH=mipsle GOMIPS=softfloat":     "mipsel_24kc mipsel_74kc mipsel_mips32",
	"GOARCH=mipsle GOMIPS=hardfloat":     "mipsel_24kc_24kf",
	"GOARCH=mips64 GOMIPS64=softfloat":   "mips64_mips64r2 mips64_octeonplus",
	"GOARCH=mips64le GOMIPS64=softfloat": "mips64el_mips64r2",
	"GOARCH=riscv64 GORISCV64=rva20u64":  "riscv64_generic",
	"GOARCH=loong64":                     "loongarch64_generic",
}

func architectures() []string {
	return slices.Sorted(strings.FieldsSeq(strings.Join(slices.Collect(maps.Values(routers)), " ")))
}

func targetOf(arch string) (target, error) {
	for t, names := range routers {
		if slices.Contains(strings.Fields(names), arch) {
			return "GOOS=linux " + t, nil
		}
	}
	return "", fmt.Errorf("%q is not a supported architecture; DISTRIB_ARCH in /etc/openwrt_release must be one of: %s",
		arch, strings.Join(architectures(), " "))
}

// build compiles programs with the Makefile's flags, and returns their directory.
func (t target) build(work string, programs ...string) (string, error) {
	dir := filepath.Join(work, strings.NewReplacer(" ", "_", "=", "-").Replace(string(t)))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	cmd := exec.Command("make", "--silent", "BIN="+dir)
	for _, program := range programs {
		cmd.Args = append(cmd.Args, "build-"+program)
	}
	cmd.Env = append(cmd.Environ(), strings.Fields(string(t))...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("build for %s: %w", t, err)
	}
	return dir, nil
}
