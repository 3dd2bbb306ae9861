package main

import (
	"archive/tar"
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestArchivesHoldThePackagesOfTheirArchitecturesAndTheKeys(t *testing.T) {
	// This is the longest name, and is more than the name field of a tar header holds.
	const ipk = "opkg/arm_cortex-a15_neon-vfpv4/apply-confirm_3.10.0-r1_arm_cortex-a15_neon-vfpv4.ipk"
	wanted := []string{"feed/keys/k", "feed/arm_cortex-a15_neon-vfpv4/p.apk", "opkg/keys/k", ipk}
	files := output{"feed/x86_64/other.apk": nil}
	for _, name := range wanted {
		files[name] = []byte(name)
	}
	out := t.TempDir()
	if err := files.write(out); err != nil {
		t.Fatal(err)
	}
	members, err := readPackages(out, []string{"arm_cortex-a15_neon-vfpv4"})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	archive := tar.NewReader(bytes.NewReader(tarred(true, members...)))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		name, _ := strings.CutPrefix(header.Name, "uapi-packages/")
		got = append(got, name)
	}
	if !slices.Equal(got, wanted) {
		t.Errorf("got %q, want %q", got, wanted)
	}
	if _, err := readPackages(out, []string{"x86_64"}); err == nil || !strings.Contains(err.Error(), "opkg/x86_64") {
		t.Errorf("a missing feed: got %v", err)
	}
}
