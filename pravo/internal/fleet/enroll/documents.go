package enroll

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/uapi/uapi/pravo/internal/atomicfile"
	"github.com/uapi/uapi/pravo/internal/fleet/importer"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
)

// This file adds documents to the fleet. It changes none that is there.

func hostFile(name string) string { return path.Join("hosts", name, "host.yaml") }

func (r *run) exists(name string) bool {
	_, err := os.Lstat(filepath.Join(r.Dir, name))
	return err == nil
}

// shown shortens a path within the fleet.
func (r *run) shown(name string) string {
	if inside, err := filepath.Rel(r.Dir, name); err == nil && filepath.IsLocal(inside) {
		return inside
	}
	return name
}

// newHosts returns the files of the Host documents that a fleet lacks.
func (r *run) newHosts(f *rollout.Fleet, all []*enrolment) (files map[string][]byte, err error) {
	files = map[string][]byte{}
	for _, e := range all {
		if f.Resolver.Host(e.Name) != nil {
			continue
		}
		name := hostFile(e.Name)
		if r.exists(name) {
			return nil, fmt.Errorf("%s does not declare host %s, and is in the way; mend it, or move it", name, e.Name)
		}
		document := model.NewDocument("Host", e.Name)
		for _, key := range slices.Sorted(maps.Keys(e.Labels)) {
			model.Put(document, model.TextNode(e.Labels[key]), "labels", key)
		}
		if files[name], err = model.Format(document); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// declare writes the Host and the import of each bound router that lacks them, if they fit the fleet.
func (r *run) declare(ctx context.Context, all []*enrolment) error {
	f, err := r.Open()
	if err != nil {
		return err
	}
	files, err := r.newHosts(f, all)
	if err != nil {
		return err
	}
	// The labels of the new hosts decide which layers lie beneath their imports.
	declared := importer.New(f.Resolver.Repository).With(files).Repository
	layers, err := r.importAll(ctx, f, declared, all)
	if err != nil {
		return err
	}
	maps.Copy(files, layers)
	next := importer.New(f.Resolver.Repository).With(files)
	if err := next.Faults.Err(); err != nil {
		return err
	}
	for _, e := range unended(all) {
		warnOfLabels(e, f.Resolver.Host(e.Name))
		if err := r.write(e, next, files); err != nil {
			e.fail(unfinished(err))
		}
	}
	return nil
}

// warnOfLabels passes over a host that is nil.
func warnOfLabels(e *enrolment, h *model.Host) {
	for _, key := range slices.Sorted(maps.Keys(e.Labels)) {
		if h != nil && h.Labels[key] != e.Labels[key] {
			e.warn("its Host is left as it is; to give it the label %s=%s, edit %s", key, e.Labels[key], h.At)
		}
	}
}

// write puts the Host first, since a layer that names an undeclared host is a fault of the whole fleet.
func (r *run) write(e *enrolment, next *resolve.Resolver, files map[string][]byte) error {
	if _, err := next.Resolve(next.Host(e.Name)); err != nil {
		return fmt.Errorf("no document was written, as the host does not fit the fleet's layers:\n%w", err)
	}
	for _, name := range []string{hostFile(e.Name), importer.FileOf(e.Name)} {
		if files[name] == nil {
			continue
		}
		file := filepath.Join(r.Dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := atomicfile.Write(file, files[name], 0o644); err != nil {
			return err
		}
		e.did("wrote %s", name)
	}
	return nil
}

// importAll returns the files of the imports. A router that cannot be imported fails by itself.
func (r *run) importAll(
	ctx context.Context, f *rollout.Fleet, declared *model.Repository, all []*enrolment,
) (map[string][]byte, error) {
	all = slices.DeleteFunc(slices.Clone(all), func(e *enrolment) bool {
		return r.NoImport || r.hasOwnLayer(declared, e.Name)
	})
	im := importer.New(declared)
	beneath, err := im.Beneath(namesOf(all))
	if err != nil {
		return nil, err
	}
	sources, errs := make([]*importer.Source, len(all)), make([]error, len(all))
	rollout.Each(len(all), func(i int) { sources[i], errs[i] = readUnlessManaged(ctx, f, all[i], beneath[i]) })
	files := map[string][]byte{}
	for i, e := range all {
		var text []byte
		if errs[i] == nil && sources[i] != nil {
			text, errs[i] = importOne(im, e, *sources[i])
		}
		if errs[i] != nil {
			e.fail(unfinished(fmt.Errorf("it is not imported: %w", errs[i])))
		} else if text != nil {
			files[importer.FileOf(e.Name)] = text
		}
	}
	return files, nil
}

func namesOf(all []*enrolment) (names []string) {
	for _, e := range all {
		names = append(names, e.Name)
	}
	return names
}

func (r *run) hasOwnLayer(repository *model.Repository, host string) bool {
	names := func(l *model.Layer) bool { return l.Names(host) }
	return r.exists(importer.FileOf(host)) || slices.ContainsFunc(repository.Layers, names)
}

// readUnlessManaged returns nil for a host that the fleet's layers have been applied to. An import would override
// them, and with them any edit that waits for an apply.
func readUnlessManaged(
	ctx context.Context, f *rollout.Fleet, e *enrolment, beneath *resolve.Manifest,
) (*importer.Source, error) {
	host := f.Resolver.Host(e.Name)
	declaresFor := func(l *model.Layer) bool { return l.Selects(host) && len(l.Resources) > 0 }
	if host != nil && slices.ContainsFunc(f.Resolver.Layers, declaresFor) {
		state, err := f.OpenState(ctx, e.Name)
		if err != nil {
			return nil, err
		}
		status, err := rollout.ReadStatus(ctx, state, e.Name)
		if err != nil || e.managed || status.Manifest != "" {
			return nil, err
		}
	}
	source, err := f.ReadKept(ctx, beneath)
	if err != nil {
		return nil, err
	}
	return &source, nil
}

func importOne(im *importer.Importer, e *enrolment, source importer.Source) ([]byte, error) {
	layer, err := im.Import(source, false)
	if err != nil {
		return nil, err
	}
	e.Warnings, e.Secrets = append(e.Warnings, layer.Warnings...), layer.Secrets()
	if len(source.Manifest.Resources) > 0 {
		e.warn("the import overrides the fleet's layers wherever the router differs; " +
			"delete from it what they are to decide, or enrol such routers with --no-import")
	}
	return layer.Text()
}
