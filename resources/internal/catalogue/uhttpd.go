package catalogue

import (
	"net/netip"
	"strconv"
)

var uhttpd = []*Resource{uhttpdInstances, uhttpdCerts}

var uhttpdInstances = &Resource{
	Path:    "uhttpd/instances",
	Package: "uhttpd",
	Type:    "uhttpd",
	Prefix:  "u",
	Reloads: "uhttpd",
	Doc:     "Web servers, such as LuCI's. uapi does not run inside them.",
	Fields: []Field{
		{Name: "listen_http", Kind: List, Format: listenAddress, Doc: "Addresses for HTTP."},
		{Name: "listen_https", Kind: List, Format: listenAddress, Doc: "Addresses for HTTPS."},
		{Name: "home", Doc: "Document root."},
		{Name: "cert", Doc: "Certificate file."},
		{Name: "key", Doc: "Private key file."},
		{Name: "cgi_prefix", Doc: "URL prefix of CGI programs."},
		{Name: "lua_prefix", Kind: List, Doc: "Lua handlers, as prefix=file."},
		{Name: "ucode_prefix", Kind: List, Doc: "ucode handlers, as prefix=file."},
		{Name: "index_page", Kind: List, Doc: "Index file names."},
		{Name: "error_page", Doc: "URL that serves 404s."},
		{Name: "max_requests", Kind: Int, Doc: "Scripts that may run at once."},
		{Name: "max_connections", Kind: Int, Doc: "Connections that may be open at once."},
		{Name: "script_timeout", Kind: Int, Doc: "Seconds that a script may run."},
		{Name: "network_timeout", Kind: Int, Doc: "Seconds that a connection may stall."},
		{Name: "http_keepalive", Kind: Int, Doc: "Seconds that an idle connection is kept."},
		{Name: "tcp_keepalive", Kind: Int, Doc: "Seconds between TCP keepalives."},
		{Name: "no_dirlists", Kind: Bool, Default: off, Doc: "List no directories."},
		{Name: "no_symlinks", Kind: Bool, Default: off, Doc: "Follow no links out of the document root."},
		{Name: "rfc1918_filter", Kind: Bool, Default: off, Doc: "Refuse private clients on public addresses."},
	},
}

var uhttpdCerts = &Resource{
	Path:    "uhttpd/certs",
	Package: "uhttpd",
	Type:    "cert",
	Prefix:  "c",
	Reloads: "uhttpd",
	Doc:     "How uhttpd generates its certificate.",
	Fields: []Field{
		{Name: "commonname", Required: true, Doc: "Common name."},
		{Name: "days", Kind: Int, Range: between(1, 36500), Doc: "Days of validity."},
		{Name: "bits", Kind: Int, Range: between(1024, 16384), Doc: "Size of an RSA key."},
		{Name: "organization", Doc: "Organisation."},
		{Name: "location", Doc: "Town."},
		{Name: "state", Doc: "State."},
		{Name: "country", Format: country, Doc: "Country."},
	},
}

var listenAddress = syntax("address:port, such as 0.0.0.0:80 or [::]:80", func(s string) bool {
	_, addrErr := netip.ParseAddrPort(s)
	_, portErr := strconv.ParseUint(s, 10, 16)
	return addrErr == nil || portErr == nil
})
