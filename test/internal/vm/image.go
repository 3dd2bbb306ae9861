package vm

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// An Image is an OpenWrt 25.12 for x86-64: either Combined, or a Kernel with a RootFS. Its files are only read.
type Image struct {
	// Combined is a whole disk with a boot loader. Like RootFS, it may be gzipped.
	Combined               string
	Kernel, RootFS, Initrd string
}

// ImageFromEnv reads OPENWRT_IMAGE, or OPENWRT_KERNEL, OPENWRT_ROOTFS and OPENWRT_INITRD.
func ImageFromEnv(getenv func(string) string) (Image, error) {
	image := Image{
		Combined: getenv("OPENWRT_IMAGE"),
		Kernel:   getenv("OPENWRT_KERNEL"),
		RootFS:   getenv("OPENWRT_ROOTFS"),
		Initrd:   getenv("OPENWRT_INITRD"),
	}
	if image.Combined != "" && image != (Image{Combined: image.Combined}) {
		return Image{}, errors.New("set either OPENWRT_IMAGE, or OPENWRT_KERNEL and OPENWRT_ROOTFS, but not both")
	}
	if image.Combined == "" && (image.Kernel == "" || image.RootFS == "") {
		return Image{}, errors.New("nothing to boot: set OPENWRT_IMAGE to an x86-64 combined image, " +
			"or set OPENWRT_KERNEL and OPENWRT_ROOTFS; see docs/testing.md")
	}
	return image, nil
}

// These options keep emulation fast. With addresses that do not move, QEMU can use translated code again.
const kernelOptions = "console=ttyS0 root=/dev/vda rootwait quiet mitigations=off norandmaps init_on_alloc=0"

// prepare copies the disk into dir, and returns the arguments with which QEMU boots it.
func (i Image) prepare(dir string) ([]string, error) {
	disk := filepath.Join(dir, "disk.img")
	// snapshot=on sends writes to a temporary file in a format that can also hold saved states.
	args := []string{"-drive", "if=virtio,format=raw,snapshot=on,file=" + disk}
	if i.Combined != "" {
		return args, unpack(i.Combined, disk)
	}
	args = append(args, "-kernel", i.Kernel, "-append", kernelOptions)
	if i.Initrd != "" {
		args = append(args, "-initrd", i.Initrd)
	}
	return args, unpack(i.RootFS, disk)
}

func unpack(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()

	var source io.Reader = file
	if strings.HasSuffix(from, ".gz") {
		unzipped, err := gzip.NewReader(file)
		if err != nil {
			return fmt.Errorf("%s: %w", from, err)
		}
		// OpenWrt appends its metadata and signature after the stream.
		unzipped.Multistream(false)
		source = unzipped
	}

	disk, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(disk, source)
	if err := errors.Join(err, disk.Close()); err != nil {
		return fmt.Errorf("copy %s: %w", from, err)
	}
	return nil
}
