package flash

import (
	"io/fs"
	"os"
	"path/filepath"
)

// An Image is all that a disk holds, by path from its root, such as "/config/network".
type Image map[string]File

// A File is a regular file, a directory, or a symbolic link whose Data is its target.
type File struct {
	Mode fs.FileMode
	Data string
	// Inode is the same for the hard links of one file. Zero shares with nothing.
	Inode uint64
}

// Load makes an image of a directory.
func Load(dir string) (Image, error) {
	image := Image{}
	return image, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		data, err := content(filepath.Join(dir, name), info.Mode())
		image["/"+name] = File{Mode: info.Mode(), Data: data}
		return err
	})
}

func content(name string, mode fs.FileMode) (string, error) {
	switch mode.Type() {
	case fs.ModeDir:
		return "", nil
	case fs.ModeSymlink:
		return os.Readlink(name)
	default:
		data, err := os.ReadFile(name)
		return string(data), err
	}
}
