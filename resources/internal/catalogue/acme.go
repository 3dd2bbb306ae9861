package catalogue

import (
	"strings"

	"github.com/uapi/uapi/openwrt/uci"
)

// A reload only sees to the nightly job. Asking for certificates at each write would run into an issuer's limits.
var acme = []*Resource{acmeConfig, acmeCerts}

var acmeConfig = &Resource{
	Path:    "acme/config",
	Package: "acme",
	Type:    "acme",
	Creates: "config",
	Later:   true,
	Reloads: "acme",
	Doc:     "The account for ACME certificates. The nightly renewal reads it.",
	Fields: []Field{
		{
			Name: "account_email", Required: true, Format: &Format{Noun: "an email address", Pattern: `[^\s@]+@\S+`},
			Doc: "Address of the account.",
		},
		{Name: "debug", Kind: Bool, Default: off, Doc: "Log in detail."},
		{Name: "state_dir", Format: plainPath, Default: "/etc/acme", Doc: "Directory of the state. Deprecated."},
	},
}

var acmeCerts = &Resource{
	Path:    "acme/certs",
	Package: "acme",
	Type:    "cert",
	Prefix:  "c",
	Later:   true,
	Reloads: "acme",
	Rules:   checkAcmeCert,
	Doc:     "A certificate, issued at midnight or by `service acme renew`. One that exists keeps its settings.",
	Fields: []Field{
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Issue and renew it."},
		{
			Name: "domains", Kind: List, Doc: "Its names. The first also names its files.",
			Format: &Format{Noun: "a name such as example.org or *.example.org", Pattern: `(\*\.)?[^\s*?\[/,]+`},
		},
		{
			Name: "staging", Kind: Bool, Dialect: DigitOnly, Default: off, Quirks: &Quirks{Formerly: "use_staging"},
			Doc: "Use the test server of Let's Encrypt.",
		},
		{Name: "acme_server", Format: word, Doc: "Issuer, by name or URL. Unset is Let's Encrypt."},
		{
			Name: "validation_method", Enum: "webroot standalone dns alpn", Quirks: &Quirks{InForce: acmeMethodInForce},
			Doc: "How names are proved; alpn since 25.12.",
		},
		{Name: "listen_port", Kind: Int, Range: portNumber, Doc: "Port to prove them on. Since 25.12."},
		{Name: "webroot", Format: filePath, Doc: "Directory for challenges. Deprecated."},
		{
			Name: "dns", Format: &Format{Noun: "a name such as dns_cf", Pattern: `\w+`},
			Doc: "DNS API of acme.sh, such as dns_cf.",
		},
		{
			Name: "credentials", Kind: List, ListOnly: true, Secret: true, Format: acmeCredential,
			Doc: "Variables for the DNS API, as NAME='value'.",
		},
		{Name: "dns_wait", Kind: Int, Doc: "Seconds to wait for DNS. Unset polls."},
		{Name: "calias", Format: hostName, Doc: "Challenge alias."},
		{Name: "dalias", Format: hostName, Doc: "Domain alias."},
		{
			Name: "key_type", Enum: "ec256 ec384 ec521 rsa2048 rsa3072 rsa4096 rsa8192", Default: "ec256",
			Quirks: &Quirks{InForce: acmeKeyInForce}, Doc: "Kind of key.",
		},
		{
			Name: "keylength", Enum: "ec-256 ec-384 ec-521 2048 3072 4096 8192",
			Doc: "Older spelling of `key_type`, which it overrides.",
		},
		{Name: "days", Kind: Int, Range: signed32, Doc: "Days after which to renew."},
		{Name: "cert_profile", Format: word, Doc: "The issuer's profile. Since 25.12."},
		{Name: "eab_kid", Format: word, Doc: "Key id of an external account. Not read by 24.10 or 25.12."},
		{Name: "eab_hmac", Format: word, Secret: true, Doc: "Its key, likewise."},
	},
}

// acmeCredential admits only a plain assignment, because the init script evaluates it.
var acmeCredential = &Format{
	Noun:    "NAME='value', with no ' in the value",
	Pattern: `[A-Za-z_]\w*=('[^']*'|"[^"$\\\x60]*"|[\w@%+=:,./-]*)`,
}

func acmeMethodInForce(s *uci.Section, stored string) string {
	switch {
	case stored != "":
		return stored
	case s.Get("dns") != "":
		return "dns"
	case s.Get("standalone") == on:
		return "standalone"
	default:
		return "webroot"
	}
}

func acmeKeyInForce(s *uci.Section, stored string) string {
	switch length := s.Get("keylength"); {
	case length == "":
		return stored
	case strings.HasPrefix(length, "ec-"):
		return "ec" + length[len("ec-"):]
	default:
		return "rsa" + length
	}
}

func checkAcmeCert(d Draft) {
	if stored := d.Section().Get("key_type"); stored != "" && !d.Refused("key_type") && stored != d.Value("key_type") {
		d.Conflict("key_type", "would be ignored, as keylength overrides it; remove keylength")
	}
	if d.Value("enabled") != on {
		return
	}
	d.Require("domains", "or nothing can be issued")
	if d.Value("validation_method") == "dns" {
		d.Require("dns", "for validation_method dns, or no record can be made")
		if d.Has("calias") && d.Has("dalias") {
			d.Conflict("calias", "is ignored beside dalias; remove one of them")
		}
		return
	}
	for i, name := range d.Values("domains") {
		if strings.HasPrefix(name, "*") && !d.Refused("validation_method") {
			d.Conflict(item("domains", i), "needs validation_method dns, or the issuer refuses a wildcard")
		}
	}
}
