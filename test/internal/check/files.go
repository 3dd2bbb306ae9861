package check

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// EverythingIn joins the files under a directory.
func EverythingIn(t testing.TB, dir string) string {
	var all strings.Builder
	Must(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(name)
			all.Write(data)
		}
		return err
	}))
	return all.String()
}
