package api

import (
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/files"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

func (s *Server) feedRoutes() []*route {
	const scope = touched.Feeds
	return []*route{
		{pattern: "/packages/feeds", scope: scope, methods: methods{
			"GET":  jsonOp("List feeds", func(*request) ([]packageFeed, error) { return s.feeds() }),
			"POST": jsonOp("Add a feed", s.addFeed).withForm(resources.FeedForm).withParams("Idempotency-Key"),
		}},
		{pattern: "/packages/feeds/:id", scope: scope, methods: methods{
			"GET":    jsonOp("Describe a feed", s.getFeed),
			"DELETE": jsonOp("Remove a feed", s.removeFeed),
		}},
	}
}

type packageFeed struct {
	ID           string    `json:"id"`
	Managed      bool      `json:"managed"`
	Name         string    `json:"name"`
	Filename     string    `json:"filename"`
	URL          string    `json:"url"`
	Enabled      bool      `json:"enabled"`
	Runtime      noContent `json:"runtime"`
	UpdateStatus string    `json:"update_status,omitempty"`
}

// feedManager takes a router without a package manager for one with apk: feeds are only files.
func (s *Server) feedManager() openwrt.PackageManager {
	manager, _ := s.root.PackageManager()
	return manager
}

func (s *Server) feeds() ([]packageFeed, error) {
	all, err := s.feedManager().Feeds()
	views := make([]packageFeed, len(all))
	for i, f := range all {
		views[i] = packageFeed{ID: f.Name, Managed: true, Name: f.Name, Filename: f.Filename, URL: f.URL, Enabled: true}
	}
	return views, err
}

func (s *Server) findFeed(name string) (packageFeed, error) {
	all, err := s.feeds()
	return pick(all, err, func(f packageFeed) bool { return f.Name == name })
}

func (s *Server) getFeed(req *request) (packageFeed, error) {
	return s.findFeed(req.params.ByName("id"))
}

func (s *Server) addFeed(req *request) (feed packageFeed, err error) {
	name := req.form.Get("name")
	err = s.exclusively(req, func(x *writes.Exclusive) error {
		if _, err := s.findFeed(name); err == nil {
			return problem.Conflict.New("feed %s exists already", name)
		}
		write := func() error { return s.feedManager().WriteFeed(name, req.form.Get("url")) }
		if err := s.changeFeed(x, name, write); err != nil {
			return err
		}
		feed, err = s.findFeed(name)
		return err
	})
	if err != nil {
		return feed, err
	}
	feed.UpdateStatus = s.updateIndexes(req)
	if hint := s.feedManager().FeedHint(feed.URL); hint != "" && feed.UpdateStatus != "ok" {
		feed.UpdateStatus += ". " + hint
	}
	return feed, nil
}

func (s *Server) removeFeed(req *request) (noContent, error) {
	err := s.exclusively(req, func(x *writes.Exclusive) error {
		feed, err := s.getFeed(req)
		if err != nil {
			return err
		}
		return s.changeFeed(x, feed.Name, func() error { return s.root.Remove(s.feedManager().FeedPath(feed.Name)) })
	})
	if err == nil {
		s.updateIndexes(req)
	}
	return noContent{}, err
}

// changeFeed guards the feed's own name too, because removing a link leaves its target alone.
func (s *Server) changeFeed(x *writes.Exclusive, name string, step func() error) error {
	file := s.feedManager().FeedPath(name)
	w := s.fileWrite(touched.Feeds, []string{file}, files.AfterCheck(step))
	w.Paths = touched.With(w.Paths, file)
	return x.WriteFiles(w)
}

// updateIndexes runs outside the global lock: a dead feed takes minutes, and must not keep an ack out.
func (s *Server) updateIndexes(req *request) (status string) {
	if err := s.packageFailure(req, s.feedManager().Update()); err != nil {
		return err.Error()
	}
	return "ok"
}
