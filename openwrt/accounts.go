package openwrt

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"
)

// Accounts maps the names in /etc/passwd or /etc/group to their ids.
type Accounts map[string]int

// Users reads /etc/passwd.
func (r Root) Users() (Accounts, error) { return r.accounts("/etc/passwd") }

// Groups reads /etc/group.
func (r Root) Groups() (Accounts, error) { return r.accounts("/etc/group") }

func (r Root) accounts(file string) (Accounts, error) {
	text, err := r.ReadText(file)
	all := Accounts{"root": 0}
	for line := range strings.Lines(text) {
		if f := strings.Split(line, ":"); len(f) > 2 {
			if id, err := strconv.Atoi(f[2]); err == nil {
				all[f[0]] = id
			}
		}
	}
	return all, err
}

// ID takes a name or a number.
func (a Accounts) ID(name string) (int, bool) {
	if id, ok := a[name]; ok {
		return id, true
	}
	id, err := strconv.ParseUint(name, 10, 31)
	return int(id), err == nil
}

// Name returns the first name in order that has an id, or else the number.
func (a Accounts) Name(id int) (name string) {
	for candidate, its := range a {
		if its == id && (name == "" || candidate < name) {
			name = candidate
		}
	}
	if name == "" {
		return strconv.Itoa(id)
	}
	return name
}

// PasswordHash returns a user's entry in /etc/shadow, or "" if there is none.
func (r Root) PasswordHash(user string) (string, error) {
	text, err := r.ReadText("/etc/shadow")
	for line := range strings.Lines(text) {
		if f := strings.Split(line, ":"); len(f) > 2 && f[0] == user {
			return f[1], nil
		}
	}
	return "", err
}

// SetPassword gives the password to passwd on standard input, where ps does not
// show it. It must be one line.
func (r Root) SetPassword(user, password string) error {
	passwd, ok := r.program("passwd")
	if !ok {
		return errors.New("the router has no passwd program")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	_, err := r.run(ctx, password+"\n"+password+"\n", passwd, user)
	return err
}
