package routers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/uapi/uapi/internal/paging"
	"github.com/uapi/uapi/pravo/engine"
	"github.com/uapi/uapi/pravo/internal/wayin"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/client"
)

// includingOptions are those by which a section of the firewall names a file.
var includingOptions = []string{"path", "loadfile"}

// unforeseeable returns the first change outside uci that may cut the way in, which no dry run can judge.
func (g *guard) unforeseeable(ctx context.Context, changes []*engine.Change) error {
	var files []*engine.Change
	way := g.way()
	for _, c := range changes {
		services := readersOf(c)
		if c.Type == "uapi_service" {
			services = []string{text(c.Prior.Value, "name"), text(c.Config.Value, "name")}
		}
		for _, name := range services {
			if way.NeedsService(name) {
				return fmt.Errorf("%s acts on the service %s, which no dry run can judge", c.Addr, name)
			}
		}
		if way.Login && c.Type == "uapi_authorized_key" && c.Action != engine.Create {
			return fmt.Errorf("%s may remove the key of your SSH login, which no dry run can judge", c.Addr)
		}
		if c.Type == "uapi_file" {
			files = append(files, c)
		}
	}
	if files == nil {
		return nil
	}
	included, err := g.included(ctx, changes)
	if err != nil {
		return fmt.Errorf("the firewall may include %s, as its includes cannot be read: %w", files[0].Addr, err)
	}
	for _, c := range files {
		if !member(c.Config.Value, "path").IsKnown() {
			return fmt.Errorf("the firewall may include %s, whose path is not known until the apply", c.Addr)
		}
		if isAmong(text(c.Config.Value, "path"), included) || isAmong(text(c.Prior.Value, "path"), included) {
			return fmt.Errorf("the firewall includes %s, which no dry run can judge", c.Addr)
		}
	}
	return nil
}

func (g *guard) way() wayin.Way { return wayin.Of(cmp.Or(text(g.config, "via"), g.Getenv("UAPI_VIA"))) }

// isAmong reports whether a file is one of some paths, or lies below one.
func isAmong(file string, paths []string) bool {
	return slices.ContainsFunc(paths, func(name string) bool {
		return name != "" && strings.HasPrefix(file+"/", path.Clean(name)+"/")
	})
}

// included returns the files and directories that fw4 reads, now or after the changes.
func (g *guard) included(ctx context.Context, changes []*engine.Change) ([]string, error) {
	c, err := g.Connect(g.config)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	included := []string{"/etc/nftables.d", "/usr/share/nftables.d"}
	for _, r := range resources.OfPackage("firewall") {
		for _, option := range includingOptions {
			if Field(r.TypeName(), option) == nil {
				continue
			}
			stored, err := valuesOf(ctx, c, r, option)
			if err != nil {
				return nil, err
			}
			included = append(included, stored...)
			for _, change := range changes {
				if change.Type == r.TypeName() {
					included = append(included, text(change.Config.Value, option))
				}
			}
		}
	}
	return included, nil
}

// valuesOf returns one field of every section of a collection.
func valuesOf(ctx context.Context, c *client.Client, r *resources.Resource, field string) (all []string, _ error) {
	err := paging.Walk("/"+r.Path+"?limit=500", func(page string) (http.Header, error) {
		resp, err := c.Do(ctx, client.Request{Method: http.MethodGet, Path: page})
		if err != nil {
			return nil, err
		}
		var sections []map[string]json.RawMessage
		if err := json.Unmarshal(resp.Body, &sections); err != nil {
			return nil, err
		}
		for _, section := range sections {
			var value string
			_ = json.Unmarshal(section[field], &value) // it is text, or unset
			all = append(all, value)
		}
		return resp.Header, nil
	})
	return all, err
}
