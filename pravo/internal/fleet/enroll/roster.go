package enroll

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/internal/installer"
	"github.com/uapi/uapi/internal/secretname"
	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/pravo/internal/sheet"
)

// ownColumns have a meaning. Every other column is a label.
var ownColumns = []string{"name", "ssh", "labels", "via", "join"}

// ReadTargets reads a CSV file. The Labels and the Way of common are for each row that does not give its own.
func ReadTargets(data []byte, common Target) ([]Target, error) {
	s, err := sheet.Read(data, "name", "ssh")
	if err != nil {
		return nil, err
	}
	for _, column := range s.Columns {
		if secretname.Suggests("", strings.ReplaceAll(column, " ", "_")) {
			return nil, fmt.Errorf("column %q would become a label, and looks like a secret; remove it", column)
		}
	}
	if len(s.Rows) == 0 {
		return nil, errors.New("there is no router under its header")
	}
	var targets []Target
	var faults []error
	for _, row := range s.Rows {
		t, err := targetOf(row, common)
		if err != nil {
			faults = append(faults, t.fault(err))
			continue
		}
		targets = append(targets, t)
	}
	return targets, joinFaults(append(faults, checkDistinct(targets)...))
}

func targetOf(row sheet.Row, common Target) (t Target, err error) {
	t = Target{Name: row.Cells["name"], Way: common.Way, Row: row.Number}
	if text := row.Cells["ssh"]; text != "" {
		if t.SSH, err = installer.ParseAddress(text); err != nil {
			return t, err
		}
	}
	if text := row.Cells["via"]; text != "" {
		if t.Way, t.HubVia, err = parseVia(text); err != nil {
			return t, err
		}
	}
	if text := row.Cells["join"]; text != "" {
		invitation, err := hubwire.ParseInvitation(text)
		if err != nil {
			return t, err
		}
		t.Invitation = &invitation
	}
	own, err := labelsOf(row)
	if err != nil {
		return t, err
	}
	t.Labels = map[string]string{}
	maps.Copy(t.Labels, common.Labels)
	maps.Copy(t.Labels, own)
	return t, t.check()
}

func parseVia(text string) (Way, *via.Hub, error) {
	if way, err := ParseWay(text); err == nil {
		return way, nil, nil
	}
	hub, err := via.ParseHub(text)
	if err != nil {
		return "", nil, errors.New(`via must be direct, ssh, or all that "pravo hub via" prints`)
	}
	return AnyWay, &hub, nil
}

func labelsOf(row sheet.Row) (map[string]string, error) {
	pairs := strings.FieldsFunc(row.Cells["labels"], func(c rune) bool { return strings.ContainsRune(",; \n", c) })
	for _, column := range slices.Sorted(maps.Keys(row.Cells)) {
		if strings.Contains(column, "=") {
			return nil, fmt.Errorf("column %q cannot be a label, as its name has =", column)
		}
		if !slices.Contains(ownColumns, column) {
			pairs = append(pairs, column+"="+row.Cells[column])
		}
	}
	return ParseLabels(pairs)
}
