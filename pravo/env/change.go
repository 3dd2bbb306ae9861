package env

import (
	"cmp"
	"context"
	"strings"
)

// An Op is a way to change a model.
type Op string

// The operations.
const (
	// Push makes some files the model, and Deploy the tree at a ref.
	Push   Op = "push"
	Deploy Op = "deploy"
	Merge  Op = "merge"
	Pull   Op = "pull"
	Undo   Op = "undo"
	Redo   Op = "redo"
)

// A Change is asked of the visit's environment. Each operation reads the fields that it needs.
type Change struct {
	Files map[string][]byte `json:"files,omitempty"`
	Ref   string            `json:"ref,omitempty"`
	From  string            `json:"from,omitempty"`
	// Delete lets a merge remove what its source lacks, and any other change empty the model.
	Delete  bool   `json:"delete,omitempty"`
	Message string `json:"message,omitempty"`
	DryRun  bool   `json:"dry_run,omitempty"`
	// IfHead, unless empty, is the commit that the environment must still be at.
	IfHead string `json:"if_head,omitempty"`
}

// A Status is what has become of a change, or of a request.
type Status string

// The statuses of a change.
const (
	Applied   Status = "applied"
	Proposed  Status = "proposed"
	Previewed Status = "dry_run"
	Unchanged Status = "unchanged"
)

// A Result has a Request if the change was only proposed, or has been approved.
type Result struct {
	Status   Status   `json:"status"`
	Env      string   `json:"env"`
	Head     string   `json:"head"`
	Request  string   `json:"request,omitempty"`
	Report   Report   `json:"report"`
	Warnings []string `json:"warnings,omitempty"`
}

// An Intent is a change with its source pinned. With the target's head, it decides the result.
type Intent struct {
	Op Op `json:"op"`
	// From is the source as it was named, and Source its commit. A push has one only once it is proposed.
	From   string `json:"from,omitempty"`
	Source string `json:"source"`
	// Tip is the end of the source's branch, if that is an environment.
	Tip     string `json:"tip,omitempty"`
	Delete  bool   `json:"delete,omitempty"`
	Adopt   bool   `json:"adopt,omitempty"`
	Message string `json:"message"`
	Author  string `json:"author"`
}

func (i Intent) moves() bool { return i.Op == Undo || i.Op == Redo }

// A plan is an intent worked out.
type plan struct {
	Intent
	was, next model
	report    Report
	warnings  []string
}

// Change previews in a transaction that cannot write, by the same steps.
func (v *Visit) Change(ctx context.Context, op Op, c Change) (r Result, err error) {
	if op == Pull {
		if _, err := v.Fetch(ctx); err != nil {
			return r, err
		}
	}
	run := func(t *txn) (err error) {
		r, err = t.carryOut(op, c)
		return err
	}
	if c.DryRun {
		err = v.evaluating(ctx, v.view, run)
		return r, err
	}
	warnings, err := v.change(ctx, run)
	r.Warnings = append(r.Warnings, warnings...)
	return r, err
}

func (t *txn) carryOut(op Op, c Change) (Result, error) {
	e, access, err := t.enter(t.Env)
	if err != nil {
		return Result{}, err
	} else if c.IfHead != "" && (!commitID.MatchString(c.IfHead) || !strings.HasPrefix(e.Head, c.IfHead)) {
		return Result{}, Stale.errorf("%s is at %s, not at %q; look at it again", e.Name, e.Head, c.IfHead)
	}
	if !c.DryRun {
		if err := t.mend(e); err != nil {
			return Result{}, err
		}
	}
	intent, source, err := t.aim(e, op, c)
	if err != nil {
		return Result{}, err
	}
	p, err := t.plan(e, intent, source)
	if err != nil {
		return Result{}, err
	}
	r := Result{Status: Previewed, Env: e.Name, Report: p.report, Warnings: p.warnings}
	switch err = access.mayChange(p.report); {
	case c.DryRun:
		err = nil
	case err != nil:
	case p.report.empty() && !p.moves() && !p.Adopt:
		r.Status = Unchanged
	case e.Protected:
		r.Status = Proposed
		r.Request, err = t.propose(e, p)
	default:
		r.Status, err = Applied, t.land(e, p)
	}
	r.Head = e.Head
	return r, err
}

// aim finds a change's source.
func (t *txn) aim(e *Environment, op Op, c Change) (i Intent, files tree, err error) {
	i = Intent{Op: op, Author: t.Member.Name, Delete: c.Delete}
	var usual string
	switch op {
	case Push:
		files = c.Files
	case Merge:
		if i.From = c.From; c.From == "" || c.From == e.Name {
			return i, nil, Invalid.errorf("a merge needs another environment to take from")
		}
		files, err = t.aimAt(c.From, &i, c.DryRun)
	case Deploy:
		if i.From, usual = c.Ref, "Deploy "+c.Ref; load[Environment](t.org(), kindEnvironment, c.Ref) != nil {
			files, err = t.aimAt(c.Ref, &i, c.DryRun)
		} else {
			i.Source, err = t.repo.resolve(c.Ref)
		}
	case Pull:
		i.From = origin + "/" + t.remoteBranch(e.Name)
		usual = "Pull " + i.From
		i.Source, err = t.pullable(e)
	case Undo, Redo:
		i.Source, err = t.repo.step(e, op)
		usual = map[Op]string{Undo: "Undo: " + t.repo.subject(e.Head), Redo: "Redo: " + t.repo.subject(i.Source)}[op]
	}
	if err == nil && !c.DryRun {
		i.Message, err = cleanMessage(cmp.Or(c.Message, usual[:min(len(usual), maxMessage)]))
	}
	if err == nil && files == nil && op != Push {
		files, err = t.repo.read(i.Source)
	}
	i.Adopt = (op == Pull || op == Deploy) && i.Source == t.remoteHead(e.Name) && !reach(t.repo.parents, e.Tip)[i.Source]
	return i, files, err
}

// aimAt takes an environment's model as it is now, which after an undo is not the end of its branch.
func (t *txn) aimAt(name string, i *Intent, dry bool) (tree, error) {
	from, _, err := t.enter(name)
	if err == nil && !dry {
		err = t.mend(from)
	}
	if err != nil {
		return nil, err
	}
	i.Source, i.Tip = from.Head, from.Tip
	return t.model(name).tree(), nil
}

// modelAt is for comparison only. What cannot be read is empty.
func (t *txn) modelAt(id string) model {
	files, _ := t.repo.read(id)
	if len(files) == 0 {
		return nil
	}
	x, _ := t.parsed(files, false)
	return x.model
}

func (t *txn) plan(e *Environment, i Intent, files tree) (*plan, error) {
	was := t.model(e.Name)
	base, baseID := was, e.Head
	if i.Op != Push && !i.moves() {
		baseID = t.repo.base(e.Head, i.Source, i.Tip)
	}
	if baseID != e.Head {
		base = t.modelAt(baseID)
	}
	source, err := t.parsed(files, true)
	if len(t.attempt.missing) > 0 {
		return nil, errNotEvaluated
	}
	if err != nil {
		return nil, err
	}
	p := &plan{Intent: i, was: was, next: source.model}
	if err := t.checkSource(p, source); err != nil {
		return nil, err
	}
	if i.Op == Merge {
		merged := merge(p.was, source.model, base, i.Delete)
		x, err := t.parsed(merged.tree(), true)
		if err = cmp.Or(merged.checkPaths(), err); err != nil {
			return nil, BadModel.errorf("the merge would not validate; perhaps it needs --delete:\n%v", err)
		}
		p.next = x.model
	}
	p.report = compare(p.was.tree(), p.next.tree())
	p.report.Kept = pathsWhere(source.model, p.next, func(id identity) bool { return !p.next[id].same(source.model[id]) })
	if baseID == "" {
		p.report.Note = "there is no common commit, so nothing was compared for conflicts"
		return p, nil
	}
	p.report.Base, p.report.Conflicts = &baseID, pathsWhere(p.was, source.model, func(id identity) bool {
		restored := i.Op == Merge && id.kind == kindLayer && p.was[id] == nil // for a resource that the source has changed
		return !p.was[id].same(base[id]) && (restored || !source.model[id].same(base[id])) && !p.was[id].same(p.next[id])
	})
	return p, nil
}

// checkSource is about what a tree holds beside a model, or in its place.
func (t *txn) checkSource(p *plan, source parsed) error {
	if !source.hasHostsOrLayers() && len(p.was) > 0 && p.Op != Merge && !p.moves() && !p.Delete {
		return BadModel.errorf("that tree has no hosts and no layers; if the model really is to be emptied, add --delete")
	}
	if len(source.unused) > 0 {
		p.warnings = []string{"no part of the model, and left out: " + someOf(source.unused)}
	}
	if p.Adopt && (len(source.unused) > 0 || t.repo.hides(p.Source)) {
		p.Adopt, p.warnings = false, append(p.warnings, "the remote's branch holds other files too, so the server will not push over it")
	}
	return nil
}

// land makes a plan's result the model.
func (t *txn) land(e *Environment, p *plan) (err error) {
	if t.replaceModel(e.Name, p.was, p.next); p.moves() {
		e.Head = p.Source
		t.put(e)
	} else {
		err = t.record(e, p.next, note{p.Author, p.Message, p.Source, p.Adopt})
	}
	subject, _, _ := strings.Cut(p.Message, "\n")
	t.audit(e.Name, string(p.Op), e.Head+" "+subject)
	return err
}
