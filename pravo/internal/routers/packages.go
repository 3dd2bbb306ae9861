package routers

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/uapi/uapi/internal/variant"
	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/state"
	"github.com/uapi/uapi/uapi/client"
)

const packageType = "uapi_package"

// keptOff is also true while "installed" is not known.
func keptOff(pkg cty.Value) bool {
	installed := member(pkg, "installed")
	return !installed.IsNull() && !installed.RawEquals(cty.True)
}

// removedBy returns the packages that a change takes off the router. A name that is not known yet is "".
func removedBy(c *engine.Change) (names []string) {
	if c.Type != packageType {
		return nil
	}
	prior, config := c.Prior.Value, c.Config.Value
	destroys := c.Action == engine.Delete || c.Action == engine.Replace
	if destroys && Deletes(prior) && !keptOff(prior) {
		names = append(names, text(prior, "name"))
	}
	if c.Action.Acts() && keptOff(config) && (c.Action != engine.Update || !keptOff(prior)) {
		names = append(names, text(config, "name"))
	}
	return names
}

func removesPackage(c *engine.Change) bool {
	return removedBy(c) != nil || c.Type == packageType && c.Deposed > 0
}

// replacesPackage reports whether an install waits for the removal of a variant. The router
// then keeps it, as a rollback would otherwise leave neither.
func replacesPackage(c *engine.Change, changes []*engine.Change) bool {
	if c.Type != packageType || c.Action == engine.Delete {
		return false
	}
	byAddr := map[string]*engine.Change{}
	for _, other := range changes {
		byAddr[other.Addr] = other
	}
	for queue := slices.Clone(c.Dependencies); len(queue) > 0; queue = queue[1:] {
		earlier := byAddr[queue[0]]
		if earlier == nil {
			continue
		}
		if variant.Among(removedBy(earlier), text(c.Config.Value, "name")) != nil {
			return true
		}
		delete(byAddr, earlier.Addr)
		queue = append(queue, earlier.Dependencies...)
	}
	return false
}

// A presence is what a record says of a package. The zero value says nothing.
type presence struct {
	name      string
	installed bool
}

// presenceIn also reports whether the package was there before its record.
func presenceIn(r *state.Record) (p presence, found bool) {
	var attributes struct {
		Name, Origin string
		Installed    *bool
	}
	if r == nil || r.Gone || r.Type != packageType || json.Unmarshal(r.Attributes, &attributes) != nil {
		return presence{}, false
	}
	installed := attributes.Installed == nil || *attributes.Installed
	return presence{attributes.Name, installed}, installed && attributes.Origin != "created"
}

// Standing implements engine.Surveyor. A rollback brings no package back, and keeps one that has
// taken another's place or that others need. Only the router knows which those were.
func (g *guard) Standing(ctx context.Context, prior, now map[string]*state.Record) (standing []string, _ error) {
	for _, addr := range slices.Sorted(maps.Keys(prior)) {
		was, _ := presenceIn(prior[addr])
		is, found := presenceIn(now[addr])
		if was == is || was == (presence{}) && found {
			continue
		}
		stands, err := g.stands(ctx, was, is)
		if err != nil {
			return nil, err
		}
		if stands {
			standing = append(standing, addr)
		}
	}
	return standing, nil
}

// stands reports whether the router is as a change has left it, or at least lacks the package that it had.
func (g *guard) stands(ctx context.Context, was, is presence) (bool, error) {
	c, err := g.Connect(g.config)
	if err != nil {
		return false, err
	}
	defer c.Close()
	if was.installed {
		if has, err := keeps(ctx, c, was.name); err != nil || !has {
			return true, err
		}
	}
	if is.name == "" {
		return false, nil
	}
	has, err := keeps(ctx, c, is.name)
	return has == is.installed, err
}

// keeps reports whether the router has a package, and is not about to remove it.
func keeps(ctx context.Context, c *client.Client, name string) (bool, error) {
	windows, err := c.Windows(ctx)
	removing := func(w client.Window) bool { return slices.Contains(w.Removing, name) }
	if err != nil || slices.ContainsFunc(windows, removing) {
		return false, err
	}
	_, err = c.Do(ctx, client.Request{Method: http.MethodGet, Path: "/packages/installed/" + url.PathEscape(name)})
	if client.Code(err) == "not_found" {
		return false, nil
	}
	return err == nil, err
}
