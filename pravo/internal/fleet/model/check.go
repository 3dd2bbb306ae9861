package model

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/uapi/uapi/resources"
)

// check gives a leaf the form of its field.
func (k *Kind) check(l *Leaf, faults *Faults) {
	f := k.Fields[l.Path]
	if f == nil {
		k.checkUnknown(l, faults)
		return
	}
	message := ""
	switch {
	case l.Form == Secret && !f.TakesSecret:
		message = "cannot take a secret, as the router gives its value back to any reader"
	case l.Form == Null || l.Form == Secret:
	case (l.Form == List || l.Form == Edit) && f.Form != List:
		message = "must be a single value"
	default:
		message = f.coerce(l)
	}
	if message != "" {
		faults.Add(l.At, "%s: %s %s", k.Name, l.Path, message)
	}
}

// checkUnknown is for a path that is no field.
func (k *Kind) checkUnknown(l *Leaf, faults *Faults) {
	parent := l.Path[:max(0, strings.LastIndexByte(l.Path, '.'))]
	switch option := k.Option(l.Path); {
	case option != "":
		if l.Form == Scalar && l.Text == "" {
			l.Form = Null // uci cannot store it
		}
		l.Masked = l.Form == Scalar && resources.Raw("").IsSecret("", option, l.Text)
	case k.isHolder(l.Path) && l.Form == Null:
	case k.isHolder(l.Path):
		faults.Add(l.At, "%s: %s must be a map", k.Name, l.Path)
	case k.Fields[parent] != nil:
		faults.Add(l.At, "%s: %s cannot be a map", k.Name, parent)
	default:
		faults.Add(l.At, "%s has no field %s%s", k.Name, l.Path, Suggest(l.Path, sortedKeys(k.Fields)))
	}
}

// coerce returns what is wrong with the value, which it never quotes.
func (f *Field) coerce(l *Leaf) string {
	l.Masked = f.Private
	switch value, isFlag := parseBool(l.Text); {
	case f.Form == List && l.Form == Scalar:
		l.Form, l.Items, l.Text = List, []string{l.Text}, ""
	case f.Form == Flag && !isFlag:
		return "must be true or false"
	case f.Form == Flag:
		l.Form, l.Text = Flag, strconv.FormatBool(value)
	case f.Form == Number:
		if _, ok := ParseInt(l.Text); !ok {
			return wantDecimal
		}
		l.Form = Number
	}
	value := l.Canonical()
	switch _, isInt := ParseInt(l.Text); {
	case f.Rules.Kind == resources.IntOrString && isInt:
		value = l.Text
	case l.Form == Edit || l.Form == List:
		value = Quote(l.Items)
	case l.Form == Scalar:
		value = Quote(l.Text)
	}
	if faults := f.Rules.Check(json.RawMessage(value)); faults != nil {
		return faults[0].Message
	}
	return ""
}
