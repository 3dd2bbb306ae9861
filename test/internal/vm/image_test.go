package vm

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestImageFromEnv(t *testing.T) {
	for _, tt := range []struct {
		name      string
		env       map[string]string
		want      Image
		complaint string
	}{
		{name: "nothing", complaint: "nothing to boot"},
		{name: "a kernel alone", env: map[string]string{"OPENWRT_KERNEL": "k"}, complaint: "nothing to boot"},
		{name: "both", env: map[string]string{"OPENWRT_IMAGE": "i", "OPENWRT_KERNEL": "k"}, complaint: "not both"},
		{name: "combined", env: map[string]string{"OPENWRT_IMAGE": "i"}, want: Image{Combined: "i"}},
		{
			name: "parts",
			env:  map[string]string{"OPENWRT_KERNEL": "k", "OPENWRT_ROOTFS": "r", "OPENWRT_INITRD": "d"},
			want: Image{Kernel: "k", RootFS: "r", Initrd: "d"},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := ImageFromEnv(func(name string) string { return tt.env[name] })
			if got != tt.want {
				t.Errorf("got %+v, want %+v", got, tt.want)
			}
			if (err != nil) != (tt.complaint != "") || err != nil && !strings.Contains(err.Error(), tt.complaint) {
				t.Errorf("got error %v, want %q", err, tt.complaint)
			}
		})
	}
}

func TestUnpackIgnoresWhatFollowsTheStream(t *testing.T) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if _, err := zipper.Write([]byte("a disk")); err != nil {
		t.Fatal(err)
	}
	zipper.Close()
	packed.WriteString("metadata and a signature")

	dir := t.TempDir()
	from, to := filepath.Join(dir, "combined.img.gz"), filepath.Join(dir, "disk.img")
	if err := os.WriteFile(from, packed.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := unpack(from, to); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(to); err != nil || string(got) != "a disk" {
		t.Errorf("got %q, %v", got, err)
	}
}
