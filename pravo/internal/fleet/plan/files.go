package plan

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/uapi/uapi/internal/transact"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/resolve"
)

// maxDiffed bounds the content of a file that is remembered, and shown in a diff.
const maxDiffed = 32 << 10

// SumOf is the SHA-256 of a file's content, as a router gives it.
func SumOf(content string) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:])
}

// ContentsOf returns, by SHA-256, the contents that a later plan can show a diff against.
func ContentsOf(m *resolve.Manifest) map[string]string {
	contents := map[string]string{}
	for _, r := range m.OfClass(model.File) {
		if s := r.Fields["content"]; s != nil && s.Form != model.Secret && isDiffable(s.Text) {
			contents[SumOf(s.Text)] = s.Text
		}
	}
	return contents
}

func isDiffable(content string) bool {
	return len(content) <= maxDiffed && utf8.ValidString(content) && !strings.Contains(content, "\x00")
}

func spellSum(sum string) string {
	if sum == "" {
		return ""
	}
	return "sha256:" + sum[:min(len(sum), 12)]
}

func (p *planning) planFile(r *resolve.Resource) {
	path := r.Text("path")
	now, exists := p.Router.Files[path]
	e := transact.FileEdit{Path: path, Service: r.Text("service")}
	if r.Absent() {
		if exists {
			e.Delete = true
			p.editFile(e)
			p.act(r, Action{Action: Remove, Fields: []FieldChange{{Field: "path", Old: spellText(path)}}})
		}
		return
	}
	p.note(r, !exists, Entry{})
	a := Action{Action: createOrUpdate(exists)}
	var fields fieldChanges
	if content, isSecret, given := p.contentOf(r, exists); given && SumOf(content) != now.SHA256 {
		e.ContentBase64 = new(base64.StdEncoding.EncodeToString([]byte(content)))
		if isSecret {
			fields.addSecret("content", exists, true)
		} else {
			fields.add("content", spellSum(now.SHA256), spellSum(SumOf(content)))
			a.Diff = p.diffOf(path, now.SHA256, content)
		}
	} else if !given && !exists {
		p.fail("%s: the router has no %s, so it needs content or a source", r.ID, path)
	}
	// A document may spell these otherwise than the router does.
	differs := func(field string, spellings ...string) string {
		wanted := r.Text(field)
		if wanted == "" || exists && (wanted == spellings[0] || wanted == spellings[1]) {
			return ""
		}
		fields.add(field, spellText(spellings[0]), spellText(wanted))
		return wanted
	}
	e.Mode = differs("mode", now.Mode, strings.TrimPrefix(now.Mode, "0"))
	e.Owner = differs("owner", now.Owner, strconv.Itoa(now.UID))
	e.Group = differs("group", now.Group, strconv.Itoa(now.GID))
	if !exists {
		fields.add("path", "", spellText(path))
	}
	if a.Fields = fields; fields != nil {
		p.editFile(e)
		p.act(r, a)
	}
}

func (p *planning) editFile(e transact.FileEdit) {
	p.Transaction.Files = append(p.Transaction.Files, e)
	p.Transaction.Expect["file:"+e.Path] = p.Router.Files[e.Path].SHA256
}

func (p *planning) contentOf(r *resolve.Resource, exists bool) (content string, isSecret, given bool) {
	s := r.Fields["content"]
	switch {
	case s == nil:
		return "", false, false
	case s.Form == model.Secret:
		content, given = p.bound(r, s.Text, exists)
		return content, true, given
	default:
		return s.Text, false, true
	}
}

// diffOf is "" unless the router's content is known: it has none, or one that was applied from here.
func (p *planning) diffOf(path, oldSum, content string) string {
	old, known := p.Contents[oldSum]
	if !known && oldSum != "" || !isDiffable(content) {
		return ""
	}
	unified := string(diff.Diff(path, []byte(old), path, []byte(content)))
	if _, hunks, found := strings.Cut(unified, "\n@@"); found {
		return "@@" + hunks
	}
	return ""
}

func (p *planning) leaveFile(path string, deletes bool) ([]FieldChange, bool) {
	_, exists := p.Router.Files[path]
	if exists && deletes {
		p.editFile(transact.FileEdit{Path: path, Delete: true})
	}
	return []FieldChange{{Field: "path", Old: spellText(path)}}, exists
}
