package catalogue

var rpcd = []*Resource{rpcdConfig, rpcdLogins}

// A reload keeps rpcd's arguments. A restart would not, but it would log everyone out of LuCI.
var rpcdConfig = &Resource{
	Path:    "rpcd/config",
	Package: "rpcd",
	Type:    "rpcd",
	Creates: "config",
	Later:   true,
	Reloads: "rpcd",
	Across:  checkRpcdSocket,
	Doc:     "The daemon behind LuCI. It reads this at its next restart, which logs everyone out.",
	Fields: []Field{
		{Name: "socket", Format: plainPath, Doc: "Socket of ubus. Unset is the usual one."},
		{Name: "timeout", Kind: Int, Range: &Range{1, 600}, Default: "120", Doc: "Seconds that a command may run."},
	},
}

func checkRpcdSocket(d Draft) {
	if socket := d.Value("socket"); socket != "" && d.Lacks(socket) {
		d.Conflict("socket", "does not exist, so rpcd would not start again; remove it to use the usual one")
	}
}

var rpcdLogins = &Resource{
	Path:    "rpcd/logins",
	Package: "rpcd",
	Type:    "login",
	Prefix:  "l",
	Later:   true,
	Reloads: "rpcd",
	Rules:   checkRpcdLogin,
	Doc:     "An account for LuCI, and for ubus over HTTP.",
	Fields: []Field{
		{Name: "username", Required: true, Doc: "Name to log in with."},
		{
			Name: "password", Secret: true,
			Format: &Format{
				Noun: "a hash from `uhttpd -m`, or $p$USER, as plain text never matches", Pattern: `\$[0-9a-z]+\$\S+`,
			},
			Doc: "A crypt hash, or $p$USER for the password of a system user.",
		},
		{Name: "read", Kind: List, ListOnly: true, Doc: "Access groups to read; * is all, and ! excludes."},
		{Name: "write", Kind: List, ListOnly: true, Doc: "Access groups to read and write, likewise."},
	},
}

// checkRpcdLogin stands in for Required, which would keep a login from being imported without its secret.
func checkRpcdLogin(d Draft) { d.Require("password", "or nobody can log in with it") }
