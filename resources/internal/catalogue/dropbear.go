package catalogue

var dropbear = []*Resource{dropbearInstances}

var dropbearInstances = &Resource{
	Path:    "dropbear/instances",
	Package: "dropbear",
	Type:    "dropbear",
	Prefix:  "d",
	Reloads: "dropbear",
	Doc:     "SSH servers.",
	Fields: []Field{
		{Name: "enable", Kind: Bool, Default: on, Doc: "Whether the server runs."},
		{Name: "port", Kind: Int, Option: "Port", Range: portNumber, Doc: "TCP port."},
		{Name: "password_auth", Kind: Bool, Option: "PasswordAuth", Default: on, Doc: "Accept passwords."},
		{
			Name: "root_password_auth", Kind: Bool, Option: "RootPasswordAuth", Default: on,
			Doc: "Accept a password for root.",
		},
		{Name: "root_login", Kind: Bool, Option: "RootLogin", Default: on, Doc: "Let root log in."},
		{Name: "banner_file", Option: "BannerFile", Format: filePath, Doc: "File shown before login."},
		{Name: "interface", Option: "Interface", Format: sectionID, Doc: "Interface to listen on. Unset means all."},
		{
			Name: "gateway_ports", Kind: Bool, Option: "GatewayPorts", Default: off,
			Doc: "Let other hosts use forwarded ports.",
		},
	},
}
