// Package change is one line of a checkpoint's diff, as the router and the host both show it.
package change

import (
	"strings"
	"unicode"
)

// The kinds of thing that can have changed.
const (
	Section  = "section"
	Option   = "option"
	File     = "file"
	Key      = "key"
	CronJob  = "cron_job"
	Password = "password"
	Service  = "service"
	Package  = "package"
)

// The actions.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
	Moved   = "moved"
)

// Secret stands for a value that is not shown.
const Secret = "(secret)"

// An Edit is one thing that an acked change did. It never holds a secret, or a file's content.
type Edit struct {
	Kind   string `json:"kind"`
	Action string `json:"action"`
	// Name is such as "network.lan.ipaddr", a path, or a cron job's line.
	Name   string `json:"name"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// String is one line, whatever the values hold.
func (e Edit) String() string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, e.text())
}

func (e Edit) text() string {
	name := e.Kind + " " + e.Name
	if e.Kind == Option {
		name = "  " + e.Name
	}
	switch {
	case e.Action == Added:
		return "+ " + withValue(name, e.After)
	case e.Action == Removed:
		return "- " + withValue(name, e.Before)
	case e.Action == Moved:
		return "~ " + name + ": moved"
	case e.Before == "":
		return "~ " + name
	default:
		return "~ " + name + ": " + e.Before + " -> " + e.After
	}
}

func withValue(name, value string) string {
	if value == "" {
		return name
	}
	return name + ": " + value
}
