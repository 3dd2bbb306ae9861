package api

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/lockout"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

type (
	dryRun struct {
		Diff     []sectionChange `json:"diff"`
		Services []string        `json:"services"`
		lockout.Verdict
	}
	sectionChange struct {
		Package string `json:"package"`
		Section string `json:"section"`
		Type    string `json:"type"`
		// Change is added, removed, changed or moved.
		Change  string                  `json:"change"`
		Options map[string]optionChange `json:"options"`
	}
	// An optionChange holds text, a list, or null.
	optionChange struct {
		Before json.RawMessage `json:"before"`
		After  json.RawMessage `json:"after"`
	}
)

// readDryRun refuses a dry run that would be taken for a real write.
func (req *request) readDryRun() error {
	values := req.query["dry_run"]
	if values == nil {
		return nil
	}
	req.dryRun = values[0] == "1" || values[0] == "true"
	if len(values) > 1 || !req.dryRun && values[0] != "0" && values[0] != "false" {
		return problem.BadRequest.New("dry_run must be 1 or 0; nothing was written")
	}
	if op := req.route.methods[req.Method]; req.dryRun && op != nil && !slices.Contains(op.Parameters, "dry_run") {
		return problem.BadRequest.New("dry_run is only for writes to uci and for batches; nothing was done")
	}
	return nil
}

func (s *Server) preview(req *request, w writes.Write) (*response, error) {
	p, err := s.queue.Preview(w)
	if err != nil {
		return nil, err
	}
	result := dryRun{
		Diff:     []sectionChange{},
		Services: p.Services,
		Verdict:  s.predictLockout(req, s.queue.Loaded(), p.Next),
	}
	for _, pkg := range slices.Sorted(maps.Keys(p.Next)) {
		for _, c := range uci.Diff(p.Old[pkg], p.Next[pkg]) {
			result.Diff = append(result.Diff, describeChange(resources.Raw(pkg), c))
		}
	}
	return jsonResponse(http.StatusOK, result)
}

func describeChange(pkg resources.Raw, c uci.Change) sectionChange {
	d := sectionChange{
		Package: string(pkg),
		Section: c.Section().Name,
		Type:    c.Section().Type,
		Change:  "changed",
		Options: map[string]optionChange{},
	}
	switch {
	case c.Old == nil:
		d.Change = "added"
	case c.New == nil:
		d.Change = "removed"
	case c.Moved:
		d.Change = "moved"
	}
	for _, name := range c.Options() {
		d.Options[name] = optionChange{pkg.Masked(c.Old, name), pkg.Masked(c.New, name)}
	}
	return d
}
