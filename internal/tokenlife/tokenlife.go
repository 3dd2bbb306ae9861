// Package tokenlife is what a router says, with each answer, of the end of the caller's token, and when that deserves
// a warning. It counts in seconds left, so that the two sides need not agree on the time.
package tokenlife

import (
	"net/http"
	"strconv"
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
	// longestNotice is how long before its end a token is warned of, unless that is over a third of its lifetime.
	longestNotice = 14 * day
)

const (
	leftHeader      = "X-Token-Expires-In"
	lifetimeHeader  = "X-Token-Lifetime"
	renewableHeader = "X-Token-Renewable"
	pendingHeader   = "X-Token-Pending"
)

// A Life is that of one bearer. The zero value never ends.
type Life struct {
	// Left is seconds. It is 0 for a token without an end, and negative for one that has had it.
	Left int64 `json:"left,omitempty"`
	// Lifetime is the seconds that it was given, if that is known.
	Lifetime  int64 `json:"lifetime,omitempty"`
	Renewable bool  `json:"renewable,omitempty"`
	// Pending means that the bearer is a successor, and the one that it replaces still works.
	Pending bool `json:"pending,omitempty"`
}

// Write adds the headers that say something.
func (l Life) Write(h http.Header) {
	if l.Left != 0 {
		h.Set(leftHeader, strconv.FormatInt(l.Left, 10))
	}
	if l.Lifetime != 0 {
		h.Set(lifetimeHeader, strconv.FormatInt(l.Lifetime, 10))
	}
	if l.Renewable {
		h.Set(renewableHeader, "true")
	}
	if l.Pending {
		h.Set(pendingHeader, "true")
	}
}

// Read gives the zero Life for the answer of an older daemon.
func Read(h http.Header) Life {
	l := Life{Renewable: h.Get(renewableHeader) == "true", Pending: h.Get(pendingHeader) == "true"}
	l.Left, _ = strconv.ParseInt(h.Get(leftHeader), 10, 64)
	l.Lifetime, _ = strconv.ParseInt(h.Get(lifetimeHeader), 10, 64)
	return l
}

// After returns what is left of it some seconds later.
func (l Life) After(seconds int64) Life {
	if l.Left > 0 {
		l.Left -= seconds
		if l.Left <= 0 {
			l.Left = -1
		}
	}
	return l
}

func (l Life) nearsEnd() bool {
	notice := int64(longestNotice)
	if l.Lifetime > 0 {
		notice = min(notice, l.Lifetime/3)
	}
	return l.Left > 0 && l.Left <= notice
}

// Warning is empty unless something should be done about the token.
func (l Life) Warning() string {
	const (
		rotate  = `rotate it, in a fleet with "pravo fleet token rotate"`
		replace = `make a new one on the router with "uapi token create --renewable"`
	)
	ending := "the token expires in " + Span(l.Left)
	switch {
	case l.Left < 0:
		return "the token has expired; " + replace
	case l.nearsEnd() && l.Renewable:
		return ending + "; " + rotate
	case l.nearsEnd():
		return ending + ", and is not renewable; " + replace
	case l.Pending:
		return `the token's rotation is not finished, so its old bearer still works; ` +
			`commit it, in a fleet with "pravo fleet token rotate --finish"`
	default:
		return ""
	}
}

// Span spells seconds in the largest unit of which they are at least two, rounded down.
func Span(seconds int64) string {
	switch {
	case seconds >= 2*day:
		return strconv.FormatInt(seconds/day, 10) + " days"
	case seconds >= 2*hour:
		return strconv.FormatInt(seconds/hour, 10) + " hours"
	case seconds >= 2*minute:
		return strconv.FormatInt(seconds/minute, 10) + " minutes"
	default:
		return strconv.FormatInt(seconds, 10) + " s"
	}
}
