package applyconfirm

import (
	"fmt"
	"strings"

	"github.com/uapi/uapi/applyconfirm/internal/revert"
	"github.com/uapi/uapi/internal/change"
	"github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/internal/secretname"
	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
)

// A diff is what one acked change did.
type diff []change.Edit

// add takes a thing that has no value before for added, and one that has none after for removed.
func (d *diff) add(kind, name, before, after string) {
	action := change.Changed
	if before == "" {
		action = change.Added
	} else if after == "" {
		action = change.Removed
	}
	*d = append(*d, change.Edit{Kind: kind, Action: action, Name: name, Before: before, After: after})
}

func (d *diff) addNames(kind, action string, names ...string) {
	for _, name := range names {
		*d = append(*d, change.Edit{Kind: kind, Action: action, Name: name})
	}
}

func (p *program) diffOf(c *checkpoint.Checkpoint) (diff, error) {
	d := diff{}
	for i, f := range c.Files {
		if f.Path == ledger.Path {
			continue // it only repeats the rest
		}
		before, after, err := c.Versions(p.root, i)
		if err != nil {
			return nil, err
		}
		shown := len(d)
		if f.Package != "" {
			d.addPackage(f.Package, string(before), string(after))
		} else if f.ByLines() {
			d.addLines(f.Path, string(before), string(after))
		}
		if len(d) == shown {
			d.add(change.File, f.Path, describeNode(f.Was), describeNode(f.Became))
			if f.Was.SHA256 != f.Became.SHA256 && f.Was.SHA256 != "" && f.Became.SHA256 != "" {
				d[shown].After += ", other content"
			}
		}
	}
	for _, s := range c.Services {
		d.add(change.Service, s.Name.Name(), describeState(s.Was), describeState(s.Became))
	}
	d.addNames(change.Package, change.Added, c.Installed...)
	d.addNames(change.Package, change.Removed, c.Removed...)
	return d, nil
}

// addPackage adds nothing for a package that cannot be read, or of which only the comments differ.
func (d *diff) addPackage(pkg, before, after string) {
	old, oldErr := uci.Parse(before)
	next, nextErr := uci.Parse(after)
	if oldErr != nil || nextErr != nil {
		return
	}
	for _, c := range uci.Diff(old, next) {
		name := pkg + "." + c.Section().Name
		switch {
		case c.Old == nil:
			d.add(change.Section, name, "", c.New.Type)
		case c.New == nil:
			d.add(change.Section, name, c.Old.Type, "")
		case c.Moved:
			d.addNames(change.Section, change.Moved, name)
		case c.Old.Anonymous != c.New.Anonymous:
			d.add(change.Section, name, c.Old.Name, c.New.Name)
		default:
			d.addNames(change.Section, change.Changed, name)
		}
		for _, option := range c.Options() {
			d.add(change.Option, name+"."+option, shownValue(pkg, c.Old, option), shownValue(pkg, c.New, option))
		}
	}
}

func shownValue(pkg string, s *uci.Section, option string) string {
	o, set := s.Option(option)
	switch {
	case !set:
		return ""
	case secretname.MayHold(pkg, option):
		return change.Secret
	default:
		return "'" + strings.Join(o.Values, "' '") + "'"
	}
}

func (d *diff) addLines(name, before, after string) {
	removed, added := revert.LineDiff(before, after)
	kind := change.CronJob
	switch name {
	case touched.KeysFile:
		kind = change.Key
	case touched.ShadowFile, touched.UsersFile, touched.GroupsFile:
		if name == touched.ShadowFile {
			d.addNames(change.Password, change.Changed, usersOf(append(removed, added...))...)
		}
		return
	}
	d.addNames(kind, change.Removed, removed...)
	d.addNames(kind, change.Added, added...)
}

// usersOf takes all that may be shown of lines of /etc/shadow.
func usersOf(lines []string) []string {
	var users []string
	for _, line := range lines {
		if user, _, ok := strings.Cut(line, ":"); ok {
			users = touched.With(users, user)
		}
	}
	return users
}

// describeNode gives no sum, by which a reader could test guesses at a secret.
func describeNode(n openwrt.Node) string {
	switch {
	case n.Absent():
		return ""
	case n.Link != "":
		return "link to " + n.Link
	default:
		return fmt.Sprintf("%v %d:%d", n.Mode, n.UID, n.GID)
	}
}

func describeState(state openwrt.ServiceState) string {
	text := "stopped"
	if state.Started {
		text = "started"
	}
	if state.Enabled {
		return text + ", enabled"
	}
	return text + ", disabled"
}
