package lifecycle

var packages = map[string]Lifecycle{
	"system/leds": {
		Create:  `"sysfs":"green:lan","trigger":"netdev","dev":"eth0","mode":["link","rx"]`,
		Created: "sysfs=green:lan trigger=netdev dev=eth0 mode=link rx",
		Patch:   `"interval":100`, Patched: "interval=100",
	},
	"system/gpio_switches": {
		Create:  `"gpio_pin":"480"`,
		Created: "gpio_pin=480",
		Patch:   `"value":true`, Patched: "value=1",
	},
	"fstab/global": {
		Patch: `"check_fs":true`, Patched: "check_fs=1",
		Needs: map[string]string{"/etc/config/fstab": "config global\n\toption auto_mount '1'\n"},
	},
	"fstab/mounts": {
		Create:  `"label":"data","target":"/mnt/data"`,
		Created: "label=data target=/mnt/data",
		Patch:   `"options":"noatime"`, Patched: "options=noatime",
	},
	"fstab/swaps": {
		Create:  `"device":"/dev/sda2"`,
		Created: "device=/dev/sda2",
		Patch:   `"priority":5`, Patched: "priority=5",
	},
	"rpcd/config": {
		Patch: `"timeout":60`, Patched: "timeout=60",
		Needs: map[string]string{"/etc/config/rpcd": "config rpcd\n\toption timeout '30'\n"},
	},
	"rpcd/logins": {
		Create:  `"username":"guest","password":"$p$nobody"`,
		Created: "username=guest password=$p$nobody",
		Patch:   `"read":["luci-base"]`, Patched: "read=[luci-base]",
	},
	"ddns/global": {
		Patch: `"upd_privateip":true`, Patched: "upd_privateip=1",
		Needs: map[string]string{"/etc/config/ddns": "config ddns 'global'\n\toption ddns_loglines '250'\n"},
	},
	"ddns/services": {
		Create:  `"enabled":true,"service_name":"duckdns.org","domain":"home.example.org","password":"sesame"`,
		Created: "enabled=1 service_name=duckdns.org domain=home.example.org password=sesame",
		Patch:   `"use_https":true`, Patched: "use_https=1",
	},
	"upnpd/config": {
		Patch: `"igdv1":true`, Patched: "igdv1=1",
		Needs: map[string]string{"/etc/config/upnpd": "config upnpd 'config'\n\toption enabled '0'\n"},
	},
	"upnpd/perm_rules": {
		Create:  `"action":"allow","int_addr":"192.168.1.0/24"`,
		Created: "action=allow int_addr=192.168.1.0/24",
		Patch:   `"ext_ports":"1024-65535"`, Patched: "ext_ports=1024-65535",
	},
	"acme/config": {
		Patch: `"account_email":"you@example.org"`, Patched: "account_email=you@example.org",
		Needs: map[string]string{"/etc/config/acme": "config acme\n\toption account_email 'me@example.org'\n"},
	},
	"acme/certs": {
		Create:  `"domains":["example.org"]`,
		Created: "domains=[example.org]",
		Patch:   `"key_type":"rsa2048"`, Patched: "key_type=rsa2048",
	},
	"igmpproxy/config": {
		Patch: `"verbose":2`, Patched: "verbose=2",
		Needs: map[string]string{"/etc/config/igmpproxy": "config igmpproxy\n\toption quickleave '1'\n"},
	},
	"igmpproxy/phyints": {
		Create:  `"network":"wan","direction":"upstream","zone":"wan"`,
		Created: "network=wan direction=upstream zone=wan",
		Patch:   `"altnet":["192.0.2.0/24"]`, Patched: "altnet=[192.0.2.0/24]",
	},
	"umdns/config": {
		Patch: `"jail":true`, Patched: "jail=1",
		Needs: map[string]string{"/etc/config/umdns": "config umdns\n\tlist network 'lan'\n"},
	},
	"watchcat/instances": {
		Create:  `"period":"6h","pinghosts":["192.0.2.1","192.0.2.2"]`,
		Created: "period=6h pinghosts=192.0.2.1 192.0.2.2",
		Patch:   `"forcedelay":"30"`, Patched: "forcedelay=30",
		Needs: map[string]string{"/etc/config/watchcat": "config watchcat\n\toption period '1d'\n"},
	},
}
