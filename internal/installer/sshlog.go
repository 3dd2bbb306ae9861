package installer

import (
	"regexp"
	"strings"
)

// This file reads what ssh prints at its level DEBUG1. A jump host's ssh prints in between, at its own level.

var (
	hostKeyLine   = regexp.MustCompile(`(?m)^debug1: Server host key: (\S+ \S+)$`)
	recordedLine  = regexp.MustCompile(`(?m)^Warning: Permanently added '([^']+)'`)
	changedLine   = regexp.MustCompile(`(?mi)host key for (\S+) has changed and you`)
	offendingLine = regexp.MustCompile(`(?m)^Offending \S+ key in (.+):\d+$`)
	openLoginLine = regexp.MustCompile(`(?m)^Authenticated to .* using "none"`)
	// chatterLine is what ssh would not have printed at its usual level.
	chatterLine = regexp.MustCompile(`(?m)^(debug\d:|Authenticated to |Transferred: |Bytes per second: ).*\n`)
)

// found returns a pattern's first group, or nothing.
func found(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// notes returns what the user should know of a login that has succeeded.
func (l *login) notes() []string {
	log := l.log()
	key := found(hostKeyLine, log)
	// What came before the router's key is about a jump host.
	_, log, _ = strings.Cut(log, key)
	var notes []string
	if name := found(recordedLine, log); name != "" {
		notes = append(notes, "the SSH host key of "+name+" is new, and is now recorded: "+key)
	}
	if openLoginLine.MatchString(log) {
		notes = append(notes, "root has no password, so anyone who reaches SSH can log in; set one with passwd")
	}
	return notes
}

// explain makes a *via.Error of the log of a login that has failed.
func (t target) explain(log string) error {
	said := chatterLine.ReplaceAllString(log, "")
	key := found(hostKeyLine, log)
	denied := key != "" && strings.Contains(said, "Permission denied (")
	switch name := found(changedLine, said); {
	case name != "":
		return changedKey(name, key, found(offendingLine, said))
	case key != "" && t.strict() && strings.Contains(said, "Host key verification failed"):
		return refused("the SSH host key is not known, and your ssh configuration has StrictHostKeyChecking yes; "+
			"check that the router's is %s, and add it to your known hosts", key)
	case denied && t.config.text("user") != "root":
		return refused("SSH refuses the user %s; put root@ before the address", t.config.text("user"))
	case denied && t.options.Unattended:
		return refused("SSH admits none of your keys, and no password can be asked for here; " +
			"put your key in the router's /etc/dropbear/authorized_keys, and load it with ssh-add")
	case denied:
		return refused("SSH admits neither your keys nor a password; try to log in with ssh by hand")
	case strings.Contains(log, "debug1: Sending command"):
		return refused("the login has no POSIX shell, so this is not OpenWrt, or the key is limited to one command; " +
			"check the address")
	default:
		return t.address.Explain(said, "")
	}
}

// changedKey takes an empty key for a jump host's, which comes before the router has shown one.
func changedKey(name, key, file string) error {
	remove := "ssh-keygen -R " + Quote(name)
	if file != "" {
		remove += " -f " + Quote(file)
	}
	if key == "" {
		return refused("the SSH host key of the jump host %s has changed, so nothing was sent. "+
			"If you know why, remove the old key with: %s", name, remove)
	}
	return refused("the SSH host key of %s has changed, so nothing was sent. It is now %s. "+
		"If the router was reset or replaced, remove the old key with: %s\n"+
		"If this is another router at the same address, record its key under a name of its own, with --host-key-alias",
		name, key, remove)
}
