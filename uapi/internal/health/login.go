package health

import (
	"path"
	"slices"
	"strings"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/sshkeys"
	"github.com/uapi/uapi/openwrt/uci"
)

// LoginWarnings warns if a window has changed keys, passwords or dropbear, and root can no longer log in by SSH.
// It goes by the files, so it knows that before a deferred reload.
func (c Checker) LoginWarnings(w *applyconfirm.Window) []string {
	const openSSH openwrt.Service = "sshd"
	if !c.touchesLogin(w) || !c.Root.Installed(openwrt.SSHService) {
		return nil
	}
	why := c.whyNoLogin(w)
	if why == "" || c.Root.Installed(openSSH) && c.Root.Enabled(openSSH) {
		return nil
	}
	return []string{"this leaves no way to log in by SSH: " + why}
}

func (c Checker) touchesLogin(w *applyconfirm.Window) bool {
	paths := w.Touched.Paths()
	return slices.Contains(paths, touched.KeysFile) || slices.Contains(paths, touched.ShadowFile) ||
		slices.Contains(w.Touched.ServiceNames(), openwrt.SSHService.Name()) ||
		slices.ContainsFunc(c.Windows.Changed(w), func(f applyconfirm.File) bool { return f.Package == "dropbear" })
}

func (c Checker) whyNoLogin(w *applyconfirm.Window) string {
	switch state := c.Root.StateOf(openwrt.SSHService); {
	case !state.Started && !slices.Contains(w.Owed.Restart, openwrt.SSHService.Name()):
		return "dropbear is stopped"
	case !state.Enabled:
		return "dropbear is disabled, and does not start after a reboot"
	}
	config, err := c.Config("dropbear")
	if err != nil {
		return "its configuration cannot be read"
	}
	instances := slices.DeleteFunc(config.OfType("dropbear"), func(s *uci.Section) bool {
		return switchedOff(s, "enable") || switchedOff(s, "RootLogin")
	})
	if len(instances) == 0 {
		return "no instance of dropbear is enabled and lets root in"
	}
	noKey := c.whyNoKey()
	takesPassword := slices.ContainsFunc(instances, func(s *uci.Section) bool {
		return !switchedOff(s, "PasswordAuth") && !switchedOff(s, "RootPasswordAuth")
	})
	// OpenWrt's dropbear lets root in with an empty password too.
	hash, _ := c.Root.PasswordHash("root")
	switch {
	case noKey == "":
		return ""
	case !takesPassword:
		return noKey + ", and dropbear takes no password from root"
	case hash == "x" || strings.HasPrefix(hash, "!") || strings.HasPrefix(hash, "*"):
		return noKey + ", and root's password is locked"
	default:
		return ""
	}
}

func (c Checker) whyNoKey() string {
	text, _ := c.Root.ReadText(touched.KeysFile)
	keys := sshkeys.Parse(text)
	if len(keys) == 0 {
		return "there is no authorized key"
	}
	if !slices.ContainsFunc(keys, func(k sshkeys.Key) bool { return !strings.Contains(k.Options, "command=") }) {
		return "every authorized key is tied to a command"
	}
	// Since 25.12, OpenWrt's dropbear minds only the directory's mode.
	minded := []string{path.Dir(touched.KeysFile)}
	if strings.HasPrefix(c.Root.Firmware(), "24.") {
		minded = append(minded, touched.KeysFile)
	}
	for _, name := range minded {
		if info, err := c.Root.Stat(name); err == nil && info.Mode()&0o022 != 0 {
			return "dropbear ignores the keys, because others may write " + name
		}
	}
	return ""
}

func switchedOff(s *uci.Section, option string) bool {
	return slices.Contains([]string{"0", "off", "false", "no", "disabled"}, s.Get(option))
}
