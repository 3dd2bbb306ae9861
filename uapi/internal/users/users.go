// Package users reads and edits the text of /etc/passwd, /etc/group and /etc/shadow. It is pure, and an
// edit keeps every other line byte for byte.
package users

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/uapi/uapi/internal/transact"
)

// The columns.
const (
	name = 0
	hash = 1
	id   = 2

	members = 3 // of a group

	primaryGroup = 3 // of a user
	comment      = 4
	home         = 5
	shell        = 6
)

// A Table is one of the files: lines of columns.
type Table [][]string

// Parse takes any text.
func Parse(text string) Table {
	var t Table
	for line := range strings.Lines(text) {
		t = append(t, strings.Split(strings.TrimSuffix(line, "\n"), ":"))
	}
	return t
}

// Text is the file's content.
func (t Table) Text() string {
	var text strings.Builder
	for _, row := range t {
		text.WriteString(strings.Join(row, ":") + "\n")
	}
	return text.String()
}

// find returns the first row that has a value in a column, and at least so many columns, or nil.
func (t Table) find(column int, value string, columns int) []string {
	for _, row := range t {
		if len(row) >= columns && row[column] == value {
			return row
		}
	}
	return nil
}

// freeID begins where OpenWrt's own scripts do for a service, and at 1000 for a person.
func (t Table) freeID(system bool) string {
	n := 1000
	if system {
		n = 32768
	}
	for t.find(id, strconv.Itoa(n), id+1) != nil {
		n++
	}
	return strconv.Itoa(n)
}

// Accounts are the three files.
type Accounts struct{ Passwd, Group, Shadow Table }

// Describe returns a user, with the hash of its password.
func (a *Accounts) Describe(user string) (u transact.User, passwordHash string, exists bool) {
	row := a.Passwd.find(name, user, shell+1)
	if row == nil {
		return u, "", false
	}
	u = transact.User{PrimaryGroup: row[primaryGroup], Comment: row[comment], Home: row[home], Shell: row[shell]}
	u.UID, _ = strconv.Atoi(row[id])
	if group := a.Group.find(id, row[primaryGroup], members+1); group != nil {
		u.PrimaryGroup = group[name]
	}
	for _, group := range a.Group {
		if len(group) > members && slices.Contains(strings.Split(group[members], ","), user) {
			u.Groups = append(u.Groups, group[name])
		}
	}
	if secret := a.Shadow.find(name, user, hash+1); secret != nil {
		passwordHash = secret[hash]
	}
	return u, passwordHash, true
}

// Edit makes the groups that it needs. Its errors quote no hash.
func (a *Accounts) Edit(e transact.UserEdit) error {
	if err := check(e); err != nil {
		return err
	}
	if e.Delete {
		isUser := func(row []string) bool { return row[name] == e.Name }
		a.Passwd, a.Shadow = slices.DeleteFunc(a.Passwd, isUser), slices.DeleteFunc(a.Shadow, isUser)
		a.setGroups(e.Name, nil, false)
		return nil
	}
	row := a.Passwd.find(name, e.Name, shell+1)
	if row == nil {
		uid := a.Passwd.freeID(e.System)
		if e.UID != nil {
			uid = strconv.Itoa(*e.UID)
		}
		if other := a.Passwd.find(id, uid, id+1); other != nil {
			return fmt.Errorf("uid %s is that of %s", uid, other[name])
		}
		// As OpenWrt's own scripts make one: nobody can log in as it until it is given more.
		row = []string{e.Name, "x", uid, "", "", "/var/run/" + e.Name, "/bin/false"}
		a.Passwd = append(a.Passwd, row)
		e.PrimaryGroup = cmp.Or(e.PrimaryGroup, e.Name)
	}
	if a.Shadow.find(name, e.Name, hash+1) == nil {
		a.Shadow = append(a.Shadow, strings.Split(e.Name+":x:0:0:99999:7:::", ":"))
	}
	secret := a.Shadow.find(name, e.Name, hash+1)
	secret[hash] = cmp.Or(e.PasswordHash, secret[hash])
	row[home], row[shell] = cmp.Or(e.Home, row[home]), cmp.Or(e.Shell, row[shell])
	if e.Comment != nil {
		row[comment] = *e.Comment
	}
	if e.PrimaryGroup != "" {
		row[primaryGroup] = a.group(e.PrimaryGroup, e.System)[id]
	}
	if e.Groups != nil {
		a.setGroups(e.Name, *e.Groups, e.System)
	}
	return nil
}

func check(e transact.UserEdit) error {
	names := []string{e.Name, cmp.Or(e.PrimaryGroup, e.Name)}
	if e.Groups != nil {
		names = append(names, *e.Groups...)
	}
	for _, n := range names {
		if n == "" || len(n) > 32 || n[0] <= '9' || strings.Trim(n, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
			return errors.New("the name of a user or a group is up to 32 of a-z, 0-9, _ and -, and begins with a letter")
		}
	}
	texts := e.Home + e.Shell + e.PasswordHash + *cmp.Or(e.Comment, new(""))
	switch {
	case strings.Contains(texts, ":") || strings.ContainsFunc(texts, unicode.IsControl):
		return errors.New("no field of a user can hold a colon or a control character")
	case e.Home != "" && e.Home[0] != '/', e.Shell != "" && e.Shell[0] != '/':
		return errors.New("home and shell are absolute paths")
	case e.UID != nil && *e.UID < 0:
		return errors.New("uid cannot be negative")
	case e.Delete && e.Name == "root":
		return errors.New("root cannot be removed")
	}
	return nil
}

func (a *Accounts) group(group string, system bool) []string {
	row := a.Group.find(name, group, members+1)
	if row == nil {
		row = []string{group, "x", a.Group.freeID(system), ""}
		a.Group = append(a.Group, row)
	}
	return row
}

func (a *Accounts) setGroups(user string, groups []string, system bool) {
	for _, group := range groups {
		a.group(group, system)
	}
	for _, row := range a.Group {
		if len(row) <= members {
			continue
		}
		all := strings.FieldsFunc(row[members], func(c rune) bool { return c == ',' })
		switch is, should := slices.Contains(all, user), slices.Contains(groups, row[name]); {
		case should && !is:
			row[members] = strings.Join(append(all, user), ",")
		case is && !should:
			row[members] = strings.Join(slices.DeleteFunc(all, func(n string) bool { return n == user }), ",")
		}
	}
}
