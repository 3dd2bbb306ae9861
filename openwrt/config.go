package openwrt

import (
	"fmt"

	"github.com/uapi/uapi/openwrt/uci"
)

// ConfigDir holds one file per uci package.
const ConfigDir = "/etc/config"

// ConfigPath returns the file of a package.
func ConfigPath(pkg string) string { return ConfigDir + "/" + pkg }

// LoadConfig reads and parses a package without a lock. An absent file is an
// empty package.
func (r Root) LoadConfig(pkg string) (*uci.Package, error) {
	f, err := r.ReadFile(ConfigPath(pkg))
	if err != nil {
		return nil, err
	}
	return ParseConfig(pkg, f)
}

// ParseConfig parses a package's file, which may be absent. Its error names the
// file and the line.
func ParseConfig(pkg string, f *File) (*uci.Package, error) {
	var text string
	if f != nil {
		text = string(f.Data)
	}
	p, err := uci.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ConfigPath(pkg), err)
	}
	return p, nil
}

// PendingChanges reports whether "uci set" has left changes uncommitted.
// Services see them on top of the file.
func (r Root) PendingChanges(pkg string) bool {
	info, err := r.Stat("/tmp/.uci/" + pkg)
	return err == nil && info.Size() > 0
}

// Overridden reports whether /var/run/uci holds a file that services read
// instead of the package's own.
func (r Root) Overridden(pkg string) bool {
	_, err := r.Stat("/var/run/uci/" + pkg)
	return err == nil
}
