package catalogue

import (
	"encoding/base64"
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

// TokenForm mints a token.
var TokenForm = &Form{
	Name:  "TokenRequest",
	Rules: checkToken,
	Fields: []Field{
		{
			Name: "name", Format: &Format{Noun: "1 to 63 letters, digits or _", Pattern: `[A-Za-z0-9_]{1,63}`},
			Doc: "Name of the token. Required.",
		},
		{
			Name: "scopes", Kind: List, Required: true, Quirks: &Quirks{MaxItems: 100}, Format: scopeFormat,
			Doc: "What it may do.",
		},
		{
			Name: "expires_in_seconds", Kind: Int, Range: &Range{1, math.MaxUint32},
			Doc: "Lifetime. Unset means the minter's.",
		},
		{
			Name: "allowed_cidrs", Kind: List, Quirks: &Quirks{MaxItems: 100}, Format: cidr,
			Doc: "Sources that may use it. Unset means the minter's.",
		},
		{Name: "rate", Kind: Int, Range: atLeastOne, Doc: "Requests a second."},
		{Name: "burst", Kind: Int, Range: atLeastOne, Doc: "Requests at once."},
		{Name: "renewable", Kind: Bool, Doc: "Each rotation grants `expires_in_seconds` again."},
	},
}

func checkToken(d Draft) {
	if !d.Has("name") {
		d.InvalidFormat("name", "is required") // the original's code
	}
}

// PackageForm installs a package.
var PackageForm = &Form{
	Name:    "PackageRequest",
	Ignored: "installed version",
	Fields: []Field{
		{Name: "name", Required: true, Format: PackageName, Doc: "Package to install."},
	},
}

// FeedForm adds a package feed.
var FeedForm = &Form{
	Name:    "FeedRequest",
	Ignored: "filename enabled update_status",
	Fields: []Field{
		{Name: "name", Required: true, Format: FeedName, Doc: "Name of the feed's file."},
		{
			Name: "url", Required: true, Format: feedURL,
			Doc: "Where the feed is. For apk, give the index, which in OpenWrt's feeds is packages.adb: a URL that " +
				"ends in neither .adb nor .tar.gz is taken for a directory with ARCH/APKINDEX.tar.gz. " +
				"For opkg, give the directory.",
		},
	},
}

// PasswordForm sets a user's password.
var PasswordForm = &Form{
	Name:  "PasswordRequest",
	Rules: checkPassword,
	Fields: []Field{
		{
			Name: "user", Required: true,
			Format: &Format{Noun: "a user's name in lower case", Pattern: `[a-z][a-z0-9_-]{0,63}`},
			Doc:    "An existing user.",
		},
		{
			Name: "password", Required: true, Secret: true, Range: &Range{8, 255}, Format: printable,
			Doc: "At least 8 characters.",
		},
	},
}

func checkPassword(d Draft) {
	if password := d.Value("password"); password != "" && utf8.RuneCountInString(password) < 8 {
		d.OutOfRange("password", "must have at least 8 characters")
	}
}

// KeyForm adds an SSH key.
var KeyForm = &Form{
	Name:    "AuthorizedKeyRequest",
	Ignored: "type comment",
	Fields: []Field{
		{Name: "key", Required: true, Multiline: true, Format: keyLine, Doc: "A line of authorized_keys."},
	},
}

// KeysForm replaces all SSH keys.
var KeysForm = &Form{
	Name:  "AuthorizedKeysRequest",
	Rules: checkKeys,
	Fields: []Field{
		{
			Name: "keys", Kind: List, Quirks: &Quirks{MaxItems: 500}, Multiline: true, Format: keyLine,
			Doc: "Every line of authorized_keys. Required; `[]` removes all.",
		},
	},
}

func checkKeys(d Draft) {
	if !d.Sent("keys") {
		d.Require("keys", "")
	}
}

// CronForm sets a cron job.
var CronForm = &Form{
	Name:  "CronJobRequest",
	Rules: checkCronJob,
	Fields: []Field{
		{Name: "schedule", Required: true, Range: &Range{1, 200}, Doc: "Five fields, such as 0 4 * * mon."},
		{Name: "command", Required: true, Range: &Range{1, 4000}, Doc: "What the shell runs, as root."},
	},
}

func checkCronJob(d Draft) {
	check := func(field string, fault func(string) error) {
		value := d.Value(field)
		if value == "" {
			return
		}
		if err := fault(value); err != nil {
			d.InvalidFormat(field, "%v", err)
		}
	}
	check("schedule", crontab.CheckSchedule)
	check("command", crontab.CheckCommand)
}

// FileForm writes a file.
var FileForm = &Form{
	Name:    "FileRequest",
	Ignored: "path size sha256 digest uid gid modified_at",
	Rules:   checkFile,
	Fields: []Field{
		{
			Name: "content", Multiline: true, Range: &Range{0, maxContent},
			Doc: "Text to write. With no content, an existing file keeps its own.",
		},
		{
			Name: "content_base64", Multiline: true, Range: &Range{0, maxContent}, Format: base64Text,
			Doc: "Bytes to write, in place of `content`.",
		},
		{
			Name: "mode", Format: &Format{Noun: "three or four octal digits", Pattern: `[0-7]{3,4}`},
			Doc: "Permissions. Unset keeps them, or is 0644 for a new file.",
		},
		{Name: "owner", Format: accountName, Doc: "User, by name or number."},
		{Name: "group", Format: accountName, Doc: "Group, by name or number."},
		{
			Name: "service", Format: &Format{Noun: "the name of an init script", Pattern: `[A-Za-z0-9_+][A-Za-z0-9_.+-]{0,127}`},
			Doc: "The service that reads the file. It is reloaded after the write, and again after a rollback.",
		},
	},
}

func checkFile(d Draft) {
	if d.Sent("content") && d.Sent("content_base64") {
		d.Conflict("content_base64", "cannot be sent with content")
	}
}

// ServiceForm starts, stops, enables or disables a service.
var ServiceForm = &Form{
	Name:    "ServiceRequest",
	Ignored: "name",
	Fields: []Field{
		{Name: "running", Kind: Bool, Doc: "Start or stop it."},
		{Name: "enabled", Kind: Bool, Doc: "Whether it starts at boot."},
	},
}

const maxContent = 256 << 10

// Names that also come in a path.
var (
	PackageName = &Format{Noun: "a package's name", Pattern: `[A-Za-z0-9_+][A-Za-z0-9_+.-]{0,127}`}
	FeedName    = &Format{
		Noun:    "letters, digits, _, . or -, beginning with neither . nor -",
		Pattern: `[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}`,
	}
)

var (
	accountName = &Format{Noun: "a name or a number", Pattern: `[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}`}
	printable   = &Format{
		Noun: "free of control characters",
		Check: func(s string) bool {
			return !strings.ContainsFunc(s, unicode.IsControl)
		},
	}

	scopeFormat = &Format{
		Noun: "a scope such as firewall:rules:rw",
		Check: func(s string) bool {
			_, err := scopes.Parse(s)
			return err == nil && len(s) <= 200
		},
	}
	cidr = &Format{
		Noun: "a CIDR such as 192.0.2.0/24",
		Check: func(s string) bool {
			_, err := netip.ParsePrefix(s)
			return err == nil
		},
	}
	feedURL = &Format{
		Noun: "an http or https URL without white space",
		Check: func(s string) bool {
			u, err := url.Parse(s)
			if err != nil || strings.ContainsFunc(s, unicode.IsSpace) {
				return false
			}
			return (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
		},
	}
	keyLine = &Format{
		Noun: "one public key, as ssh-keygen writes it: TYPE BASE64 [COMMENT]",
		Check: func(s string) bool {
			k, ok := sshkeys.ParseKey(s)
			return ok && k.Usable()
		},
	}
	base64Text = &Format{
		Noun: "base64",
		Check: func(s string) bool {
			_, err := base64.StdEncoding.DecodeString(s)
			return err == nil
		},
	}
)
