package importer

import (
	"cmp"
	"path"
	"strings"

	"github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/plan"
	"github.com/uapi/uapi/resources"
)

// describeLines adds the documents of the SSH keys and the cron jobs.
func (s *survey) describeLines() {
	keys := s.linesOf("AuthorizedKey", ledger.KeyObject)
	for _, k := range s.Router.Keys {
		if k.Line == "" && s.isOlder() {
			s.incomplete[keys.kind.Name] = true
			s.warn("key %s is left out, as uapi %s gives out no key; upgrade it", k.ID, s.Router.Facts.Daemon)
			continue
		}
		if k.Line == "" {
			s.incomplete[keys.kind.Name] = true
			s.gaps = append(s.gaps, "key "+k.ID+" is left out: its options need a token that may write keys")
			continue
		}
		keys.add(k.ID, cmp.Or(k.Comment, "key"), textLeaf("key", k.Line))
	}

	jobs := s.linesOf("CronJob", ledger.CronJobObject)
	for _, job := range s.Router.CronJobs {
		if resources.Raw("").IsSecret("", "", job.Command) {
			s.incomplete[jobs.kind.Name] = true
			s.warn("the cron job at %q is left out, as it holds a password; move that into a script", job.Schedule)
			continue
		}
		program, _, _ := strings.Cut(job.Command, " ")
		schedule, command := textLeaf("schedule", job.Schedule), textLeaf("command", job.Command)
		jobs.add(plan.JobID(job), path.Base(program), schedule, command)
	}
}

// A lineList is the keys or the jobs of a survey.
type lineList struct {
	*survey
	kind       *model.Kind
	objectKind string
	// names has those that the manifest gives, by object. seen has the objects that have been added.
	names map[string]string
	seen  map[string]bool
	taken namespace
}

func (s *survey) linesOf(kind, objectKind string) *lineList {
	l := &lineList{
		survey: s, kind: model.Kinds()[kind], objectKind: objectKind,
		names: map[string]string{}, seen: map[string]bool{}, taken: namespace{},
	}
	for _, r := range s.Manifest.OfClass(l.kind.Class) {
		l.names[r.Object], l.taken[r.Name] = r.Name, true
	}
	return l
}

func (l *lineList) add(id, label string, leaves ...*model.Leaf) {
	object := l.objectKind + " " + id
	if _, theirs := l.foreign[object]; theirs || l.seen[object] {
		return
	}
	l.seen[object] = true
	d := &document{kind: l.kind, name: l.names[object], leaves: leaves, lineID: id}
	if d.name == "" {
		d.name = l.taken.makeUp(label)
	}
	if l.try(d) == nil {
		l.incomplete[l.kind.Name] = true
		l.warn("%s is left out, as the router would refuse it as new", d.id())
		return
	}
	l.documents = append(l.documents, d)
}
