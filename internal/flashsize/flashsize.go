// Package flashsize estimates the room that programs take on flash, for an install and for an upgrade.
package flashsize

// Stored is what a kind of file system leaves of a program's bytes. Of the programs for MIPS,
// mkfs.jffs2 makes an image of 44% with zlib, and mkfs.ubifs one of 60% with LZO.
func Stored(fileSystem string, size int64) int64 {
	switch fileSystem {
	case "jffs2":
		return size * 50 / 100
	case "ubifs":
		return size * 65 / 100
	default:
		return size
	}
}
