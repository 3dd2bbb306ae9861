package flash

import (
	"io/fs"
	"os"
	"path/filepath"
)

// An Image is all that a disk holds, by path from its root, such as "/config/network".
type Image map[string]File

// A File is a regular file or a directory.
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
		var data []byte
		if !info.IsDir() {
			data, err = os.ReadFile(filepath.Join(dir, name))
		}
		image["/"+name] = File{Mode: info.Mode(), Data: string(data)}
		return err
	})
}
