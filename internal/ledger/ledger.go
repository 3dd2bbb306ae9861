// Package ledger is the text of the file in which fleets note what they manage on a router. It is pure, and
// knows nothing of what an entry says.
//
// Each line has four columns, with tabs between them. The first three are its key:
//
//	format                     1
//	digest    FLEET            the digest of the manifest
//	head      FLEET            JSON: the host's name, the revision
//	held      FLEET  DIGEST    a manifest that was undone
//	entry     FLEET  OBJECT    JSON
//	password         USER      a keyed digest, by which a password that a transaction set is known again
//
// An object is "section PACKAGE TYPE NAME", or its kind and its name, such as "file /etc/motd".
package ledger

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// Path is where the file lies. sysupgrade keeps it with the configuration.
const Path = "/etc/uapi/ledger"

// The kinds of line.
const (
	Digest   = "digest"
	Head     = "head"
	Held     = "held"
	Entry    = "entry"
	Password = "password"
)

// The kinds of object. Found is no object, but what a fleet first found in a uci package or a list.
const (
	SectionObject  = "section"
	FileObject     = "file"
	KeyObject      = "key"
	CronJobObject  = "cron_job"
	ServiceObject  = "service"
	PackageObject  = "package"
	FeedObject     = "feed"
	PasswordObject = "password"
	UserObject     = "user"
	Found          = "found"
)

const formatLine = "format\t\t\t1\n"

// Lines are a file's, each by its key.
type Lines map[string]string

// Key joins the first three columns.
func Key(kind, fleet, name string) string { return kind + "\t" + fleet + "\t" + name }

// Split is the reverse of Key.
func Split(key string) (kind, fleet, name string) {
	kind, rest, _ := strings.Cut(key, "\t")
	fleet, name, _ = strings.Cut(rest, "\t")
	return kind, fleet, name
}

// Parse takes no text for an empty file.
func Parse(text string) (Lines, error) {
	lines := Lines{}
	rest, known := strings.CutPrefix(text, formatLine)
	for line := range strings.Lines(rest) {
		if !known || strings.Count(line, "\t") != 3 {
			return nil, errors.New(Path + " is not a ledger of format 1; upgrade uapi, or remove the file")
		}
		at := strings.LastIndexByte(line, '\t')
		lines[line[:at]] = strings.TrimSuffix(line[at+1:], "\n")
	}
	return lines, nil
}

// Text is the file's content.
func (lines Lines) Text() string {
	var text strings.Builder
	text.WriteString(formatLine)
	for _, key := range slices.Sorted(maps.Keys(lines)) {
		text.WriteString(key + "\t" + lines[key] + "\n")
	}
	return text.String()
}

// Revert takes the change that made after of before out of now, line by line. A line that has changed
// again since stays. Each manifest that the change brought is held, so that no reconcile brings it again.
func Revert(beforeText, afterText, nowText string) (string, error) {
	before, beforeErr := Parse(beforeText)
	after, afterErr := Parse(afterText)
	now, err := Parse(nowText)
	if err := errors.Join(err, beforeErr, afterErr); err != nil {
		return "", err
	}
	for key, value := range after {
		kind, fleet, _ := Split(key)
		if kind == Digest {
			now[Key(Held, fleet, value)] = "undone"
		}
		// The head stays, if there was none before, so that the router still knows whose it is.
		if _, was := before[key]; !was && now[key] == value && kind != Head {
			delete(now, key)
		}
	}
	for key, value := range before {
		if now[key] == after[key] {
			now[key] = value
		}
	}
	return now.Text(), nil
}
