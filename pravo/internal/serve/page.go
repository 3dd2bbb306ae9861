package serve

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/uapi/uapi/pravo/env"
	"github.com/uapi/uapi/pravo/fleet"
)

//go:embed page.html style.css
var assets embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"short": shortID,
	"when":  func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") },
	"words": func(o fleet.Outcome) string { return cmp.Or(strings.ReplaceAll(string(o), "_", " "), "never applied") },
	"join":  strings.Join,
}).ParseFS(assets, "page.html"))

func shortID(id string) string {
	id = strings.TrimPrefix(id, "sha256:")
	return id[:min(len(id), 10)]
}

func (s *server) pageRoutes() []route {
	return []route{
		{"GET", "/{$}", env.ReadModel, overview},
		{"GET", "/environments/{env}", env.ReadModel, overview},
		{"POST", "/environments/{env}/undo", env.WriteModel, steps(env.Undo)},
		{"POST", "/environments/{env}/redo", env.WriteModel, steps(env.Redo)},
		{"POST", "/requests/{id}/approve", env.WriteModel, func(c call) error {
			result, err := c.Approve(c.ctx(), c.r.PathValue("id"))
			return c.back(result, err)
		}},
		{"POST", "/requests/{id}/reject", env.WriteModel, func(c call) error {
			return c.back(env.Result{Env: env.Prod, Status: env.Rejected}, c.Reject(c.ctx(), c.r.PathValue("id")))
		}},
		{"POST", "/sign-out", env.ReadModel, signOut},
	}
}

func steps(op env.Op) func(call) error {
	return func(c call) error {
		return c.back(c.Change(c.ctx(), op, env.Change{IfHead: c.r.PostFormValue("head")}))
	}
}

// back leads to the overview. Only a word goes through the URL, so no link can put text on the page.
func (c call) back(result env.Result, err error) error {
	if len(result.Warnings) > 0 {
		result.Status = "unpublished"
	}
	if err == nil {
		http.Redirect(c.w, c.r, "/environments/"+result.Env+"?done="+string(result.Status), http.StatusSeeOther)
	}
	return err
}

var notices = map[string]string{
	string(env.Applied):  "The model has changed. Routers get it at the next apply.",
	string(env.Proposed): "The environment is protected, so this has become a request for another member to approve.",
	string(env.Rejected): "The request is rejected.",
	"unpublished":        "The model has changed, but git has not followed. The server's log says why.",
}

type overviewPage struct {
	*env.Visit
	CSRF, Notice string
	Listed       []env.Listed
	Rows         []env.Host
	Open, Closed []review
}

func overview(c call) (err error) {
	p := overviewPage{Visit: c.Visit, CSRF: csrfOf(cookieOf(c.r)), Notice: notices[c.r.FormValue("done")]}
	requests, err := c.Requests(c.ctx())
	if err == nil {
		p.Listed, err = c.Environments(c.ctx())
	}
	if err == nil {
		p.Rows, err = c.Hosts(c.ctx(), nil, nil)
	}
	if err != nil {
		return err
	}
	for _, r := range requests {
		if r.DecidedBy == "" {
			p.Open = append(p.Open, reviewOf(r, p.CSRF))
		} else {
			p.Closed = append(p.Closed, review{Request: r})
		}
	}
	return render(c.w, http.StatusOK, "overview", p)
}

// A review is a request laid out for reading.
type review struct {
	*env.Request
	CSRF, Subject, Body string
	Groups              []changeGroup
}

type changeGroup struct {
	Name    string
	Objects []changedObject
}

type changedObject struct {
	Path     string
	Conflict bool
	Lines    []diffLine
}

type diffLine struct{ Class, Text string }

func reviewOf(r *env.Request, csrf string) review {
	subject, body, _ := strings.Cut(r.Message, "\n")
	groups := []changeGroup{
		{"added", objectsOf(r.Report, r.Report.Added)},
		{"changed", objectsOf(r.Report, r.Report.Changed)},
		{"removed", objectsOf(r.Report, r.Report.Removed)},
	}
	groups = slices.DeleteFunc(groups, func(g changeGroup) bool { return g.Objects == nil })
	return review{Request: r, CSRF: csrf, Subject: subject, Body: strings.TrimSpace(body), Groups: groups}
}

var lineClasses = map[byte]string{'+': "plus", '-': "minus"}

func objectsOf(report env.Report, paths []string) (objects []changedObject) {
	for _, name := range paths {
		_, conflict := slices.BinarySearch(report.Conflicts, name)
		o := changedObject{Path: name, Conflict: conflict}
		for line := range strings.Lines(report.Diffs[name]) {
			o.Lines = append(o.Lines, diffLine{lineClasses[line[0]], strings.TrimSuffix(line, "\n")})
		}
		objects = append(objects, o)
	}
	return objects
}

func render[T any](w http.ResponseWriter, status int, name string, data T) error {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name, data); err != nil {
		return err
	}
	beginAnswer(w, status, "text/html; charset=utf-8")
	_, _ = page.WriteTo(w) // the browser has gone
	return nil
}

func (s *server) failPage(w http.ResponseWriter, r *http.Request, err error) {
	status, refusal := s.refusalOf(r, err)
	name, message := "refusal", refusal.Message
	if refusal.Reason == env.Unauthenticated {
		name = "sign-in"
		if r.URL.Path != "/sign-in" {
			message = ""
		}
		if r.Method == http.MethodGet {
			status = http.StatusOK
		}
	}
	_ = render(w, status, name, message) // these take any text
}

func serveStyle(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "style.css") }
