package resources

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"math"
	"net/netip"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/uapi/uapi/openwrt/crontab"
	"github.com/uapi/uapi/openwrt/sshkeys"
	"github.com/uapi/uapi/scopes"
)

// A Form is the body of a write to something that is not a uci section. It is
// declared and checked as a resource is.
type Form struct {
	// Name is that of its schema.
	Name   string
	Fields []Field

	// ignored are members of the answer, so that a read can be sent back.
	ignored []string
	rules   func(*draft)
}

// Values are the fields that a body sent, in uci's spelling. A null is not sent.
type Values map[string][]string

// Get returns a scalar, or "" if it was not sent.
func (v Values) Get(name string) string { return first(v[name]) }

// Has reports whether a field was sent, even if empty.
func (v Values) Has(name string) bool {
	_, ok := v[name]
	return ok
}

// Decode checks a well-formed body. With lenient, unknown members are dropped.
func (f *Form) Decode(data []byte, lenient bool) (Values, error) {
	d := (&Resource{Path: "this request", Fields: f.Fields, rules: f.rules, lenient: lenient}).draft(nil, nil)
	if b, ok := parseObject(data, &d.faults); ok {
		for _, name := range f.ignored {
			delete(b, name)
		}
		maps.DeleteFunc(b, func(_ string, raw json.RawMessage) bool { return isNull(raw) })
		d.fill(b, true)
	}
	return d.sent, d.result()
}

// The forms.
var (
	TokenForm = &Form{Name: "TokenRequest", rules: checkToken, Fields: []Field{
		{Name: "name", Format: pattern("1 to 63 letters, digits or _", `[A-Za-z0-9_]{1,63}`), Doc: "Name of the token. Required."},
		{Name: "scopes", Kind: List, Required: true, MaxItems: 100, Format: scopeFormat, Doc: "What it may do."},
		{Name: "expires_in_seconds", Kind: Int, Range: &Range{1, math.MaxUint32}, Doc: "Lifetime. Unset means the minter's."},
		{Name: "allowed_cidrs", Kind: List, MaxItems: 100, Format: cidr, Doc: "Sources that may use it. Unset means the minter's."},
		{Name: "rate", Kind: Int, Range: atLeastOne, Doc: "Requests a second."},
		{Name: "burst", Kind: Int, Range: atLeastOne, Doc: "Requests at once."},
	}}
	PackageForm = &Form{Name: "PackageRequest", ignored: words("installed version"), Fields: []Field{
		{Name: "name", Required: true, Format: PackageName, Doc: "Package to install."},
	}}
	FeedForm = &Form{Name: "FeedRequest", ignored: words("filename enabled update_status"), Fields: []Field{
		{Name: "name", Required: true, Format: FeedName, Doc: "Name of the feed's file."},
		{Name: "url", Required: true, Format: feedURL, Doc: "Where the feed is."},
	}}
	PasswordForm = &Form{Name: "PasswordRequest", rules: checkPassword, Fields: []Field{
		{Name: "user", Required: true, Format: pattern("a user's name in lower case", `[a-z][a-z0-9_-]{0,63}`), Doc: "An existing user."},
		{Name: "password", Required: true, Secret: true, Range: &Range{8, 255}, Format: printable, Doc: "At least 8 characters."},
	}}
	KeyForm = &Form{Name: "AuthorizedKeyRequest", ignored: words("type comment"), Fields: []Field{
		{Name: "key", Required: true, multiline: true, Format: keyLine, Doc: "A line of authorized_keys."},
	}}
	KeysForm = &Form{Name: "AuthorizedKeysRequest", rules: checkKeys, Fields: []Field{
		{Name: "keys", Kind: List, MaxItems: 500, multiline: true, Format: keyLine, Doc: "Every line of authorized_keys. Required; `[]` removes all."},
	}}
	CronForm = &Form{Name: "CronJobRequest", rules: checkCronJob, Fields: []Field{
		{Name: "schedule", Required: true, Range: &Range{1, 200}, Doc: "Five fields, such as 0 4 * * mon."},
		{Name: "command", Required: true, Range: &Range{1, 4000}, Doc: "What the shell runs, as root."},
	}}
	FileForm = &Form{Name: "FileRequest", ignored: words("path size sha256 digest uid gid modified_at"), rules: checkFile, Fields: []Field{
		{Name: "content", multiline: true, Range: &Range{0, maxContent}, Doc: "Text to write. With no content, an existing file keeps its own."},
		{Name: "content_base64", multiline: true, Range: &Range{0, maxContent}, Format: base64Text, Doc: "Bytes to write, in place of `content`."},
		{Name: "mode", Format: pattern("three or four octal digits", `[0-7]{3,4}`), Doc: "Permissions. Unset keeps them, or is 0644 for a new file."},
		{Name: "owner", Format: accountName, Doc: "User, by name or number."},
		{Name: "group", Format: accountName, Doc: "Group, by name or number."},
	}}
	ServiceForm = &Form{Name: "ServiceRequest", ignored: words("name"), Fields: []Field{
		{Name: "running", Kind: Bool, Doc: "Start or stop it."},
		{Name: "enabled", Kind: Bool, Doc: "Whether it starts at boot."},
	}}
)

const maxContent = 256 << 10

// Names that also come in a path.
var (
	PackageName = pattern("a package's name", `[A-Za-z0-9_+][A-Za-z0-9_+.-]{0,127}`)
	FeedName    = pattern("letters, digits, _, . or -, beginning with neither . nor -", `[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}`)
)

var (
	accountName = pattern("a name or a number", `[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}`)
	printable   = syntax("free of control characters", func(s string) bool { return !strings.ContainsFunc(s, unicode.IsControl) })

	scopeFormat = syntax("a scope such as firewall:rules:rw", func(s string) bool {
		_, err := scopes.Parse(s)
		return err == nil && len(s) <= 200
	})
	cidr = syntax("a CIDR such as 192.0.2.0/24", func(s string) bool {
		_, err := netip.ParsePrefix(s)
		return err == nil
	})
	feedURL = syntax("an http or https URL without white space", func(s string) bool {
		u, err := url.Parse(s)
		return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && !strings.ContainsFunc(s, unicode.IsSpace)
	})
	keyLine = syntax("one public key, as ssh-keygen writes it: TYPE BASE64 [COMMENT]", func(s string) bool {
		k, ok := sshkeys.ParseKey(s)
		return ok && k.Usable()
	})
	base64Text = syntax("base64", func(s string) bool {
		_, err := base64.StdEncoding.DecodeString(s)
		return err == nil
	})
)

func checkToken(d *draft) {
	if !d.has("name") {
		d.refuse("name", InvalidFormat, "is required") // the original's code
	}
}

func checkPassword(d *draft) {
	if password := d.value("password"); password != "" && utf8.RuneCountInString(password) < 8 {
		d.refuse("password", OutOfRange, "must have at least 8 characters")
	}
}

func checkKeys(d *draft) {
	if !Values(d.sent).Has("keys") {
		d.require("keys", "")
	}
}

func checkCronJob(d *draft) {
	for name, check := range map[string]func(string) error{"schedule": crontab.CheckSchedule, "command": crontab.CheckCommand} {
		if value := d.value(name); value == "" {
			continue
		} else if err := check(value); err != nil {
			d.refuse(name, InvalidFormat, "%v", err)
		}
	}
}

func checkFile(d *draft) {
	if sent := Values(d.sent); sent.Has("content") && sent.Has("content_base64") {
		d.refuse("content_base64", Conflict, "cannot be sent with content")
	}
}
