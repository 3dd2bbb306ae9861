package catalogue

var dropbear = []*Resource{dropbearInstances}

var dropbearInstances = &Resource{
	Path:    "dropbear/instances",
	Package: "dropbear",
	Type:    "dropbear",
	Prefix:  "d",
	Reloads: "dropbear",
	Across:  dropbearCheckFiles,
	Doc:     "SSH servers.",
	Fields: []Field{
		{Name: "enable", Kind: Bool, Default: on, Doc: "Whether the server runs."},
		{Name: "port", Kind: Int, Option: "Port", Range: portNumber, Default: "22", Doc: "TCP port."},
		{Name: "password_auth", Kind: Bool, Option: "PasswordAuth", Default: on, Doc: "Accept passwords."},
		{
			Name: "root_password_auth", Kind: Bool, Option: "RootPasswordAuth", Default: on,
			Doc: "Accept a password for root.",
		},
		{Name: "root_login", Kind: Bool, Option: "RootLogin", Default: on, Doc: "Let root log in."},
		{Name: "banner_file", Option: "BannerFile", Format: filePath, Doc: "File shown before login. It must exist."},
		{
			Name: "interface", Option: "Interface", Refers: servicesInterfaces,
			Format: &Format{Noun: "interface ids with spaces between them", Pattern: `[A-Za-z0-9_]+( [A-Za-z0-9_]+)*`},
			Doc:    "Interface on whose addresses to listen. Unset, or without an address, means all.",
		},
		{
			Name: "gateway_ports", Kind: Bool, Option: "GatewayPorts", Default: off,
			Doc: "Let other hosts use forwarded ports.",
		},
	},
	LaterFields: []Field{
		{
			Name: "directinterface", Option: "DirectInterface", Format: sectionID, Refers: servicesInterfaces,
			Doc: "Interface to bind to. It overrides `interface`.",
		},
		{Name: "localportforward", Kind: Bool, Option: "LocalPortForward", Default: on, Doc: "Allow ssh -L."},
		{Name: "remoteportforward", Kind: Bool, Option: "RemotePortForward", Default: on, Doc: "Allow ssh -R."},
		{Name: "forcecommand", Option: "ForceCommand", Root: true, Doc: "Command that every login runs."},
		{Name: "keyfile", Kind: List, ListOnly: true, Format: plainPath, Doc: "Host key files. They must exist."},
		{Name: "rsakeyfile", Format: plainPath, Doc: "Older `keyfile`. The init script moves it there."},
		{
			Name: "sshkeepalive", Kind: Int, Option: "SSHKeepAlive", Default: "300",
			Doc: "Seconds between keepalives; 0 sends none.",
		},
		{
			Name: "idletimeout", Kind: Int, Option: "IdleTimeout", Default: "0",
			Doc: "Seconds until an idle session ends; 0 is never.",
		},
		{Name: "maxauthtries", Kind: Int, Option: "MaxAuthTries", Default: "3", Doc: "Attempts to log in; 0 means 10."},
		{
			Name: "recvwindowsize", Kind: Int, Option: "RecvWindowSize", Range: &Range{0, 10485760},
			Doc: "Receive window in bytes. Unset is 24576 in 25.12, and 262144 in 24.10.",
		},
		{Name: "mdns", Kind: Bool, Default: on, Doc: "Announce the server by mDNS."},
	},
}

func dropbearCheckFiles(d Draft) {
	if d.Value("enable") != on {
		return
	}
	check := func(field, path string) {
		if path != "" && d.Lacks(path) {
			d.Conflict(field, "names a file that does not exist, so this SSH server would stop; create the file first")
		}
	}
	check("banner_file", d.Value("banner_file"))
	check("rsakeyfile", d.Value("rsakeyfile"))
	for i, path := range d.Values("keyfile") {
		check(item("keyfile", i), path)
	}
}
