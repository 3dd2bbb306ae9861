package enroll

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
)

// A Target is a router to enrol.
type Target struct {
	Name string
	// SSH may be empty if the host's binding has such a via.
	SSH via.SSH
	// HostKeyAlias, if set, is the name under which ssh knows the router's key.
	HostKeyAlias string
	// Labels are for a Host that is new.
	Labels map[string]string
	Way    Way
	// HubVia is the way through a hub on another machine. Invitation is needed unless the router has joined that.
	HubVia     *via.Hub
	Invitation *hubwire.Invitation
	// Row is its row in a sheet, or 0.
	Row int
}

// A Way is the kind of way that a binding is to have.
type Way string

// The ways. With AnyWay, a hub is taken if there is one, and else the first that works of the binding's own,
// the direct one and SSH.
const (
	AnyWay Way = ""
	Direct Way = "direct"
	SSH    Way = "ssh"
)

// ParseWay quotes nothing, since a hub's via may have been given in its place.
func ParseWay(text string) (Way, error) {
	way := Way(strings.ToLower(text))
	if way != AnyWay && way != Direct && way != SSH {
		return "", errors.New("the way must be direct or ssh")
	}
	return way, nil
}

// ParseLabels reads pairs of the form key=value.
func ParseLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		earlier, twice := labels[key]
		switch {
		case holdsSecret(key):
			return nil, errors.New("a label would put a secret into git; " + secretColumns)
		case holdsSecret(value):
			return nil, fmt.Errorf("label %q would put a secret into git; %s", key, secretColumns)
		case key == "" || value == "":
			return nil, fmt.Errorf("a label is key=value, and %q is not", pair)
		case !utf8.ValidString(pair) || strings.ContainsFunc(pair, unicode.IsControl):
			return nil, fmt.Errorf("label %q must be one line of UTF-8", key)
		case strings.Contains(pair, "{{"):
			return nil, fmt.Errorf("label %q has {{, which documents take for a placeholder", key)
		case strings.HasPrefix(key, "datum/"):
			return nil, errors.New("labels that begin with datum/ are set by pravo")
		case twice && earlier != value:
			return nil, fmt.Errorf("label %s has two values", key)
		}
		labels[key] = value
	}
	return labels, nil
}

const secretColumns = "a hub's via belongs in the column via, and an invitation in join"

func holdsSecret(text string) bool {
	return strings.Contains(text, "hub://") || strings.Contains(text, "join://")
}

// check finds the faults that need neither a fleet nor a router.
func (t Target) check() error {
	switch {
	case !model.HostName.MatchString(t.Name):
		return errors.New("a host's name has up to 63 letters, digits, ., _ and -, and begins with a letter or a digit")
	case t.Invitation != nil && t.HubVia == nil:
		return errors.New(`an invitation needs its via too, which "pravo hub via" prints`)
	case t.HubVia != nil && t.Way != AnyWay:
		return errors.New("a router has one way: give either a hub's via, or direct or ssh")
	case t.Invitation != nil && t.Invitation.Name != t.HubVia.Router:
		return fmt.Errorf("the invitation is for %s, and the via for %s", t.Invitation.Name, t.HubVia.Router)
	default:
		return nil
	}
}

// fault says where a target was given.
func (t Target) fault(err error) error {
	if t.Row == 0 {
		return err
	}
	return fmt.Errorf("row %d: %w", t.Row, err)
}

// checkDistinct refuses two rows with one name, one address or one place at a hub.
func checkDistinct(targets []Target) (faults []error) {
	rows := map[string]int{}
	for _, t := range targets {
		// Each name is a directory, and some file systems ignore case.
		keys := []string{"name " + strings.ToLower(t.Name)}
		if t.SSH.Name != "" {
			keys = append(keys, "address "+strings.TrimSuffix(t.SSH.String(), ":22"))
		}
		if t.HubVia != nil {
			keys = append(keys, "via "+t.HubVia.String())
		}
		for _, key := range keys {
			if first, taken := rows[key]; taken {
				faults = append(faults, t.fault(fmt.Errorf("the %s is in row %d too", key, first)))
				continue
			}
			rows[key] = t.Row
		}
	}
	return faults
}

// joinFaults keeps the first screen readable.
func joinFaults(faults []error) error {
	if more := len(faults) - model.MaxFaults; more > 0 {
		faults = append(faults[:model.MaxFaults], fmt.Errorf("and %d more", more))
	}
	return errors.Join(faults...)
}
