package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/uapi/uapi/pravo/fleet"
	"github.com/uapi/uapi/pravo/internal/atomicfile"
	"github.com/uapi/uapi/pravo/internal/fleet/importer"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
	"github.com/uapi/uapi/pravo/internal/fleetview"
)

type importOptions struct{ force, exclusive, factor bool }

func (f *fleetProgram) importCommand() *cobra.Command {
	var o importOptions
	run := func(ctx context.Context, args []string) error { return f.importHosts(ctx, args, o) }
	cmd := command("import HOST...", "Write running routers as layers for their hosts", cobra.ArbitraryArgs, run)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.labels, "select", nil, "the hosts with this label, as `key=value`; repeatable")
	flags.BoolVar(&o.force, "force", false, "replace an earlier import")
	flags.BoolVar(&o.exclusive, "exclusive", false, "make an apply remove all that the router does not have now")
	flags.BoolVar(&o.factor, "factor", false, "move what all the hosts share into one layer")
	return cmd
}

func (f *fleetProgram) importHosts(ctx context.Context, names []string, o importOptions) error {
	all, err := f.open()
	if err != nil {
		return err
	}
	hosts, err := f.hostsToImport(all.Repository, names, o)
	if err != nil {
		return err
	}
	core := all.Core()
	im := importer.New(core.Resolver.Repository)
	var shared *importer.Layer
	var replaced []string
	if o.factor {
		shared = im.Shared(hosts)
		replaced = []string{shared.File}
	}
	if err := f.checkReplaceable(hosts, replaced, o); err != nil {
		return err
	}
	beneath, err := im.Beneath(hosts, replaced...)
	if err != nil {
		return err
	}

	// A host that fails keeps no other from being imported, unless they are to share a layer.
	hosts, layers, failures := f.readLayers(ctx, core, im, beneath, o.exclusive)
	if len(layers) == 0 || failures != nil && o.factor {
		return failures
	}
	secrets := map[string][]string{}
	for i, l := range layers {
		secrets[hosts[i]] = l.Secrets()
	}
	if o.factor {
		shared.Factor(layers)
		layers = append(layers, shared)
	}
	files, err := importedFiles(all.Repository, hosts, layers)
	if err != nil {
		return err
	}
	next := im.With(files)
	if _, err := next.Resolve(hostsIn(next, hosts)...); err != nil {
		return fmt.Errorf("nothing was written, as the import does not fit the other layers:\n%w", err)
	}
	if err := f.writeFiles(files); err != nil {
		return err
	}
	return errors.Join(f.rememberImport(ctx, hosts), f.reportWritten(files, secrets), failures)
}

// hostsToImport takes a name that no document declares yet, unless labels are asked for too.
func (f *fleetProgram) hostsToImport(repo *fleet.Repository, names []string, o importOptions) ([]string, error) {
	if len(f.labels) > 0 {
		selected, err := repo.Select(names, f.labels)
		if err != nil {
			return nil, err
		}
		names = nil
		for _, h := range selected {
			names = append(names, h.Name)
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	switch {
	case len(names) == 0:
		return nil, errors.New("name the hosts to import, or choose them with --select")
	case slices.ContainsFunc(names, func(name string) bool { return !fleet.HostName.MatchString(name) }):
		return nil, errors.New("a host's name has up to 63 letters, digits, ., _ and -")
	case o.factor && len(names) == 1:
		return nil, errors.New("--factor needs two hosts or more")
	default:
		return names, nil
	}
}

func (f *fleetProgram) checkReplaceable(hosts, others []string, o importOptions) error {
	var names []string
	for _, host := range hosts {
		names = append(names, importer.FileOf(host))
	}
	for _, name := range append(names, others...) {
		if _, err := os.Lstat(f.file(name)); err == nil && !o.force {
			return fmt.Errorf("%s exists already; --force replaces it", name)
		}
	}
	return nil
}

// readLayers returns the hosts that could be imported with their layers, and the failures of the others.
func (f *fleetProgram) readLayers(
	ctx context.Context, core *rollout.Fleet, im *importer.Importer, beneath []*resolve.Manifest, exclusive bool,
) (hosts []string, layers []*importer.Layer, failures error) {
	sources, errs := make([]importer.Source, len(beneath)), make([]error, len(beneath))
	rollout.Each(len(beneath), func(i int) { sources[i], errs[i] = core.ReadKept(ctx, beneath[i]) })
	for i, m := range beneath {
		var layer *importer.Layer
		if errs[i] == nil {
			layer, errs[i] = im.Import(sources[i], exclusive)
		}
		if errs[i] != nil {
			errs[i] = fmt.Errorf("%s is not imported: %w", m.Host.Name, errs[i])
			continue
		}
		for _, warning := range layer.Warnings {
			f.warn("%s: %s", m.Host.Name, warning)
		}
		hosts, layers = append(hosts, m.Host.Name), append(layers, layer)
	}
	return hosts, layers, errors.Join(errs...)
}

// importedFiles also declares the hosts that are new.
func importedFiles(repo *fleet.Repository, hosts []string, layers []*importer.Layer) (map[string][]byte, error) {
	files := map[string][]byte{}
	var err error
	for _, l := range layers {
		if files[l.File], err = l.Text(); err != nil {
			return nil, err
		}
	}
	for _, host := range hosts {
		if repo.Host(host) != nil {
			continue
		}
		name := path.Join(path.Dir(importer.FileOf(host)), "host.yaml")
		if files[name], err = fleet.Format(fleet.NewDocument("Host", host)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// hostsIn passes over a name that the repository lacks, which then has a fault that says why.
func hostsIn(r *resolve.Resolver, names []string) (hosts []*model.Host) {
	for _, name := range names {
		if h := r.Host(name); h != nil {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// writeFiles replaces none until all are on the disk, so that a full one loses nothing.
func (f *fleetProgram) writeFiles(files map[string][]byte) error {
	var drafts []*atomicfile.Draft
	// What hosts share goes first, since their own layers rely on it.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		var draft *atomicfile.Draft
		err := os.MkdirAll(filepath.Dir(f.file(name)), 0o755)
		if err == nil {
			draft, err = atomicfile.Prepare(f.file(name), files[name], 0o644, atomicfile.Synced)
		}
		if err != nil {
			return fmt.Errorf("nothing was written: %w", err)
		}
		defer draft.Discard()
		drafts = append(drafts, draft)
	}
	for _, draft := range drafts {
		if err := draft.Commit(); err != nil {
			return err
		}
	}
	return nil
}

// planAnew plans some hosts in full, from the files as they are now.
func (f *fleetProgram) planAnew(ctx context.Context, hosts []string) (*rollout.Fleet, []*rollout.Pass, error) {
	all, err := f.open()
	if err != nil {
		return nil, nil, err
	}
	core := all.Core()
	core.Thorough = true
	selected, err := core.Resolver.Select(hosts, nil)
	if err != nil {
		return nil, nil, err
	}
	passes, err := core.Plan(ctx, selected)
	return core, passes, err
}

// rememberImport lets the state know the anonymous sections before anyone edits their documents.
func (f *fleetProgram) rememberImport(ctx context.Context, hosts []string) error {
	core, passes, err := f.planAnew(ctx, hosts)
	if err != nil {
		return err
	}
	for _, p := range passes {
		switch p.Outcome {
		case rollout.Converged:
			err = errors.Join(err, core.Remember(ctx, p))
		case rollout.Planned:
			f.warn(`%s: its plan is not empty; see "pravo fleet plan --host %[1]s"`, p.Host())
		default:
			f.warn("%s: its plan fails: %s", p.Host(), p.Error)
		}
	}
	return err
}

// reportWritten has only the files' names in JSON, so there the secrets are a warning.
func (f *fleetProgram) reportWritten(files map[string][]byte, secrets map[string][]string) error {
	names := slices.Sorted(maps.Keys(files))
	maps.DeleteFunc(secrets, func(_ string, names []string) bool { return len(names) == 0 })
	hosts := slices.Sorted(maps.Keys(secrets))
	for _, host := range hosts {
		if f.json {
			listed := strings.Join(secrets[host], ", ")
			f.warn("%s: a router that lacks these secrets needs them bound: %s", host, listed)
		}
	}
	return emit(f.program, names, func() {
		for _, name := range names {
			f.out.Printf("Wrote %s.\n", name)
		}
		for _, host := range hosts {
			fleetview.ImportedSecrets(f.out, host, secrets[host])
		}
	})
}
