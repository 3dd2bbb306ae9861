package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/openwrt/crontab"
	"github.com/uapi/uapi/openwrt/sshkeys"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
)

// This file plans SSH keys and cron jobs, each of which is a line of one file.

// JobID is the router's id of a job.
func JobID(job transact.CronJob) string {
	return crontab.Job{Schedule: job.Schedule, Command: job.Command}.ID()
}

func (p *planning) findKey(id string) (transact.Key, bool) {
	for _, k := range p.Router.Keys {
		if k.ID == id {
			return k, true
		}
	}
	return transact.Key{}, false
}

func (p *planning) findJob(id string) (transact.CronJob, bool) {
	for _, job := range p.Router.CronJobs {
		if JobID(job) == id {
			return job, true
		}
	}
	return transact.CronJob{}, false
}

// keyLine is all that is known of a key.
func keyLine(k transact.Key) string { return cmp.Or(k.Line, strings.TrimSpace(k.ID+" "+k.Comment)) }

func jobFields(job transact.CronJob) []FieldChange {
	return []FieldChange{{Field: "command", Old: spellText(job.Command)}, {Field: "schedule", Old: spellText(job.Schedule)}}
}

func (p *planning) planKey(r *resolve.Resource) {
	wanted, _ := sshkeys.ParseKey(r.Text("key")) // the model has checked it
	now, exists := p.findKey(wanted.ID())
	if r.Absent() {
		if fields, exists := p.leaveLine(ledger.KeyObject, wanted.ID(), true); exists {
			p.act(r, Action{Action: Remove, Fields: fields})
		}
		return
	}
	p.note(r, !exists, Entry{})
	if exists && now.Comment == wanted.Comment && now.OptionsSum == wanted.OptionsSum() {
		return
	}
	p.Transaction.Keys.Add = append(p.Transaction.Keys.Add, r.Text("key"))
	change := FieldChange{"key", spellText(keyLine(now)), spellText(strings.TrimSpace(r.Text("key")))}
	p.act(r, Action{Action: createOrUpdate(exists), Fields: []FieldChange{change}})
}

func (p *planning) planJob(r *resolve.Resource) {
	wanted := transact.CronJob{Schedule: r.Text("schedule"), Command: r.Text("command")}
	if r.Absent() {
		if fields, exists := p.leaveLine(ledger.CronJobObject, JobID(wanted), true); exists {
			p.act(r, Action{Action: Remove, Fields: fields})
		}
		return
	}
	_, exists := p.findJob(JobID(wanted))
	p.note(r, !exists, Entry{})
	if exists {
		return
	}
	p.Transaction.CronJobs.Add = append(p.Transaction.CronJobs.Add, wanted)
	p.act(r, Action{Action: Create, Fields: []FieldChange{
		{Field: "command", New: spellText(wanted.Command)}, {Field: "schedule", New: spellText(wanted.Schedule)},
	}})
}

// leaveLine removes a key or a job, or lets it stay as something that was found.
func (p *planning) leaveLine(kind, id string, deletes bool) ([]FieldChange, bool) {
	if kind == ledger.KeyObject {
		k, exists := p.findKey(id)
		if exists && deletes {
			p.Transaction.Keys.Remove = append(p.Transaction.Keys.Remove, id)
		} else if exists {
			p.addToBaseline(keysPlace, keyPrint(k))
		}
		return []FieldChange{{Field: "key", Old: spellText(keyLine(k))}}, exists
	}
	job, exists := p.findJob(id)
	if exists && deletes {
		p.Transaction.CronJobs.Remove = append(p.Transaction.CronJobs.Remove, job)
	} else if exists {
		p.addToBaseline(jobsPlace, id)
	}
	return jobFields(job), exists
}

func keyPrint(k transact.Key) string { return shortSum(appendWords(nil, k.ID, k.OptionsSum)) }

// planLists removes the keys and jobs that nothing stands for, where a layer is exclusive. The others are strays.
func (p *planning) planLists() {
	if p.seesList(transact.Keys, "AuthorizedKey", keysScope) {
		p.beginBaseline(keysPlace)
		for _, k := range p.Router.Keys {
			p.planUnclaimedLine("AuthorizedKey", ledger.KeyObject, k.ID, keysPlace, keyPrint(k), keyLine(k))
		}
	}
	if p.seesList(transact.CronJobs, "CronJob", jobsScope) {
		p.beginBaseline(jobsPlace)
		seen := map[string]bool{}
		for _, job := range p.Router.CronJobs {
			if id := JobID(job); !seen[id] {
				seen[id] = true
				p.planUnclaimedLine("CronJob", ledger.CronJobObject, id, jobsPlace, id, job.Schedule+" "+job.Command)
			}
		}
	}
	t := &p.Transaction
	if len(t.Keys.Add)+len(t.Keys.Remove) > 0 {
		t.Expect[transact.Keys] = p.Router.Hashes[transact.Keys]
	}
	if len(t.CronJobs.Add)+len(t.CronJobs.Remove) > 0 {
		t.Expect[transact.CronJobs] = p.Router.Hashes[transact.CronJobs]
	}
}

func (p *planning) seesList(list, kind, scope string) bool {
	if p.isExclusive(kind) && !p.mayRead("exclusive "+kind, scope) {
		return false
	}
	_, read := p.Router.Hashes[list]
	return read && !slices.Contains(p.Router.Denied, scope+":ro")
}

func (p *planning) planUnclaimedLine(kind, objectKind, id, place, sum, line string) {
	object := objectKind + " " + id
	_, ours := p.Input.Entries[object]
	_, theirs := p.Foreign[object]
	switch resource := kind + "[" + id + "]"; {
	case p.declared[object] || ours || theirs:
	case p.isExclusive(kind):
		fields, _ := p.leaveLine(objectKind, id, true)
		p.leaving = append(p.leaving, Action{
			Resource: resource, Action: Remove, Kind: model.Kinds()[kind], Fields: fields, Cause: ByRouter,
			Reason: "no document declares it, and it is exclusive",
		})
	default:
		p.noteStray(place, sum, false, Stray{Resource: resource, Line: line})
	}
}
