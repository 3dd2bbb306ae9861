package resolve

import (
	"cmp"
	"slices"

	"github.com/uapi/uapi/internal/ledger"
	"github.com/uapi/uapi/openwrt/crontab"
	"github.com/uapi/uapi/openwrt/sshkeys"
	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/resources"
)

// This file says what a resource is on a router.

// Absent reports whether the resource must not exist.
func (r *Resource) Absent() bool { return r.Text("state") == "absent" }

// Package is the uci package of a section or of an order, and otherwise "".
func (r *Resource) Package() string {
	if r.Kind.Resource != nil {
		return r.Kind.Resource.Package
	}
	if r.Kind.Class == model.RawSection || r.Kind.Class == model.PackageOrder {
		return r.Text("package")
	}
	return ""
}

// Singleton reports whether the resource is the first section of its type, whatever that is named.
func (r *Resource) Singleton() bool {
	return r.Kind.Class == model.Section && r.Kind.Resource.Singleton()
}

// SectionID is the name of its section. It is "" for a singleton that may have any.
func (r *Resource) SectionID() string {
	if r.Singleton() {
		return r.Text("id")
	}
	return cmp.Or(r.Text("id"), r.Name)
}

// SectionObject names a section as a ledger does. Sections of one resource count as one type.
func SectionObject(pkg, typ, name string) string {
	if r := resources.Raw(pkg).Resource(typ); r != nil {
		typ = r.Type
	}
	return ledger.SectionObject + " " + pkg + " " + typ + " " + name
}

// TheOne stands for the name of a singleton in its object.
const TheOne = "@first"

// object is the key of the resource's entry in a ledger, or "" for an order.
func (r *Resource) object() string {
	switch r.Kind.Class {
	case model.Section:
		if r.Singleton() {
			return SectionObject(r.Package(), r.Kind.Resource.Type, TheOne)
		}
		return SectionObject(r.Package(), r.Kind.Resource.Type, r.SectionID())
	case model.RawSection:
		return SectionObject(r.Package(), r.Text("type"), r.SectionID())
	case model.File:
		return ledger.FileObject + " " + r.Text("path")
	case model.AuthorizedKey:
		key, _ := sshkeys.ParseKey(r.Text("key")) // it has been checked
		return ledger.KeyObject + " " + key.ID()
	case model.CronJob:
		return ledger.CronJobObject + " " + crontab.Job{Schedule: r.Text("schedule"), Command: r.Text("command")}.ID()
	case model.Service:
		return ledger.ServiceObject + " " + r.Name
	case model.Package:
		return ledger.PackageObject + " " + r.Name
	case model.Feed:
		return ledger.FeedObject + " " + r.Name
	case model.Password:
		return ledger.PasswordObject + " " + r.Text("user")
	case model.User:
		return ledger.UserObject + " " + r.Name
	default:
		return ""
	}
}

// identity is what no two resources of a host may share, in words.
func (r *Resource) identity() string {
	switch {
	case r.Singleton():
		return "the one " + r.Kind.Name + " section"
	case r.Kind.IsSection():
		return "section " + r.Package() + "." + r.SectionID()
	case r.Kind.Class == model.PackageOrder:
		return "the order of package " + r.Package()
	default:
		return cmp.Or(r.Object, r.ID)
	}
}

// SecretNames returns those that the resource takes from a binding.
func (r *Resource) SecretNames() (names []string) {
	for path, s := range r.Fields {
		if s.Form == model.Secret || path == "passwordRef" && r.Kind.Class == model.User {
			names = append(names, s.Text)
		}
	}
	return names
}

// SecretNames returns those that the manifest takes from a binding.
func (m *Manifest) SecretNames() (names []string) {
	for _, r := range m.Resources {
		names = append(names, r.SecretNames()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
