package catalogue

import (
	"net/netip"
	"strconv"
	"strings"
)

var uhttpd = []*Resource{uhttpdInstances, uhttpdCerts}

var uhttpdInstances = &Resource{
	Path:    "uhttpd/instances",
	Package: "uhttpd",
	Type:    "uhttpd",
	Prefix:  "u",
	Reloads: "uhttpd",
	Rules:   uhttpdCheckInstance,
	Doc:     "Web servers, such as LuCI's. uapi does not run inside them.",
	Fields: []Field{
		{Name: "listen_http", Kind: List, Format: listenAddress, Doc: "Addresses for HTTP."},
		{
			Name: "listen_https", Kind: List, Format: listenAddress,
			Doc: "Addresses for HTTPS. They need `cert` and `key`.",
		},
		{Name: "home", Doc: "Document root. Unset serves the whole file system."},
		{Name: "cert", Doc: "Certificate file."},
		{Name: "key", Doc: "Private key file."},
		{Name: "cgi_prefix", Default: "/cgi-bin", Doc: "URL prefix of CGI programs."},
		{Name: "lua_prefix", Kind: List, Doc: "Lua handlers, as prefix=file."},
		{Name: "ucode_prefix", Kind: List, ListOnly: true, Doc: "ucode handlers, as prefix=file."},
		{Name: "index_page", Kind: List, Doc: "Index file names."},
		{Name: "error_page", Doc: "URL that serves 404s, beginning with /."},
		{Name: "max_requests", Kind: Int, Default: "3", Doc: "Scripts that may run at once, at least 1."},
		{Name: "max_connections", Kind: Int, Default: "100", Doc: "Connections that may be open at once."},
		{Name: "script_timeout", Kind: Int, Default: "60", Doc: "Seconds that a script may run."},
		{Name: "network_timeout", Kind: Int, Default: "30", Doc: "Seconds that a connection may stall."},
		{Name: "http_keepalive", Kind: Int, Default: "20", Doc: "Seconds that an idle connection is kept."},
		{Name: "tcp_keepalive", Kind: Int, Default: "0", Doc: "Seconds between TCP keepalives."},
		{Name: "no_dirlists", Kind: Bool, Default: off, Doc: "List no directories."},
		{Name: "no_symlinks", Kind: Bool, Default: off, Doc: "Follow no links out of the document root."},
		{Name: "rfc1918_filter", Kind: Bool, Default: off, Doc: "Refuse private clients on public addresses."},
	},
	LaterFields: []Field{
		{Name: "enabled", Kind: Bool, Default: on, Doc: "Whether the server runs."},
		{Name: "redirect_https", Kind: Bool, Default: off, Doc: "Redirect HTTP to HTTPS."},
		{Name: "realm", Doc: "Realm of basic authentication. Unset means the host name."},
		{
			Name: "httpauth", Kind: List, ListOnly: true, Format: sectionID,
			Refers: &Reference{Package: "uhttpd", Type: "httpauth", Noun: "an httpauth section"},
			Doc:    "Sections that each put a password on a path.",
		},
		{Name: "config", Format: filePath, Root: true, Doc: "File in the format of httpd.conf."},
		{
			Name: "interpreter", Kind: List, Root: true,
			Format: &Format{Noun: ".suffix=/program", Pattern: `\.[^\s=]*=/\S+`},
			Doc:    "Programs that run files, as .suffix=/program.",
		},
		{Name: "alias", Kind: List, Root: true, Format: word, Doc: "CGI aliases, as prefix=path."},
		{Name: "json_script", Kind: List, Root: true, Format: plainPath, Doc: "Files of request handlers."},
		{Name: "lua_handler", Format: filePath, Root: true, Doc: "Handler of an older, plain `lua_prefix` option."},
		{
			Name: "ubus_prefix", Format: &Format{Noun: "a URL path such as /ubus", Pattern: `/\S*`},
			Doc: "URL prefix of ubus.",
		},
		{Name: "ubus_socket", Format: filePath, Doc: "Socket of ubus."},
		{Name: "ubus_cors", Kind: Bool, Default: off, Doc: "Let other origins call ubus."},
		{Name: "no_ubusauth", Kind: Bool, Default: off, Root: true, Doc: "Let anyone call ubus, as root."},
	},
}

func uhttpdCheckInstance(d Draft) {
	if d.Value("enabled") == off {
		return
	}
	if d.Values("listen_https") != nil {
		d.Require("cert", "for listen_https, or uhttpd exits; a file that is missing is generated")
		d.Require("key", "for listen_https, or uhttpd exits; a file that is missing is generated")
	}
	if page := d.Value("error_page"); page != "" && page[0] != '/' {
		d.InvalidFormat("error_page", "must begin with /, or uhttpd exits")
	}
	for i, page := range d.Values("index_page") {
		if strings.HasPrefix(page, "/") {
			d.InvalidFormat(item("index_page", i), "must not begin with /, or uhttpd exits")
		}
	}
	if d.Value("max_requests") == "0" {
		d.OutOfRange("max_requests", "must be at least 1, or every script waits for ever")
	}
	if d.Values("httpauth") != nil && d.Has("config") {
		d.Conflict("httpauth", "is ignored beside config, so no password is asked for; put the logins in that file")
	}
	uhttpdCheckHandlers(d, "lua_prefix")
	uhttpdCheckHandlers(d, "ucode_prefix")
}

func uhttpdCheckHandlers(d Draft, field string) {
	if o, _ := d.Section().Option(field); !o.List && d.Has("lua_handler") {
		return // the older form, in two options
	}
	for i, handler := range d.Values(field) {
		if prefix, file, _ := strings.Cut(handler, "="); prefix == "" || file == "" {
			d.InvalidFormat(item(field, i), "must be prefix=file, or the init script skips it")
		}
	}
}

var uhttpdCerts = &Resource{
	Path:    "uhttpd/certs",
	Package: "uhttpd",
	Type:    "cert",
	Prefix:  "c",
	Reloads: "uhttpd",
	Rules:   uhttpdCheckCert,
	V2:      uhttpdCertsInV2,
	Doc:     "How uhttpd generates its certificate.",
	Fields: []Field{
		{Name: "commonname", Default: "OpenWrt", Doc: "Common name."},
		{Name: "days", Kind: Int, Range: &Range{1, 36500}, Default: "397", Doc: "Days of validity."},
		{Name: "bits", Kind: Int, Range: &Range{1, 16384}, Default: "2048", Doc: "Size of an RSA key, at least 1024."},
		{Name: "organization", Doc: "Organisation. Unset means a random one."},
		{Name: "location", Default: "Unknown", Doc: "Town."},
		{Name: "state", Default: "Somewhere", Doc: "State."},
		{Name: "country", Format: country, Default: "ZZ", Doc: "Country."},
	},
	LaterFields: []Field{
		{Name: "key_type", Enum: "rsa ec", Default: "rsa", Doc: "Kind of key."},
		{
			Name: "ec_curve", Format: &Format{Noun: "a curve such as P-256", Pattern: `[A-Za-z0-9-]+`},
			Default: "P-256",
			Doc:     "Curve of an ec key.",
		},
	},
}

func uhttpdCheckCert(d Draft) {
	if bits, ok := servicesNumber(d, "bits"); ok && bits < 1024 && d.Value("key_type") == "rsa" {
		d.OutOfRange("bits", "must be at least 1024 for an RSA key; set key_type ec for a short key")
	}
}

var listenAddress = &Format{
	Noun: "address:port, such as 0.0.0.0:80 or [::]:80",
	Check: func(s string) bool {
		_, addrErr := netip.ParseAddrPort(s)
		_, portErr := strconv.ParseUint(s, 10, 16)
		return addrErr == nil || portErr == nil
	},
}
