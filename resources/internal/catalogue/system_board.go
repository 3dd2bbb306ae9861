package catalogue

var systemLEDs = &Resource{
	Path:    "system/leds",
	Package: "system",
	Type:    "led",
	Prefix:  "l",
	Later:   true,
	Reloads: "led?",
	Rules:   checkLED,
	Across:  checkLEDExists,
	Doc:     "What an LED shows.",
	Fields: []Field{
		{Name: "name", Doc: "Label."},
		{Name: "sysfs", Required: true, Format: sysfsName, Doc: "The LED's name in /sys/class/leds."},
		{Name: "trigger", Format: sysfsName, Default: "none", Doc: "What drives it, such as netdev or timer."},
		{Name: "default", Kind: Bool, Default: off, Doc: "Lit, until a trigger says otherwise."},
		{Name: "brightness", Kind: Int, Doc: "Brightness when lit. Unset is full. Since 25.12."},
		{Name: "dev", Format: deviceName, Doc: "Device for netdev, or USB port for usbdev."},
		{Name: "mode", Kind: List, Joined: true, Format: sysfsName, Doc: "Events to show, such as link, tx and rx."},
		{Name: "interval", Kind: Int, Default: "50", Doc: "Milliseconds of a blink, for netdev."},
		{Name: "delayon", Kind: Int, Doc: "Milliseconds lit, for timer and oneshot."},
		{Name: "delayoff", Kind: Int, Doc: "Milliseconds dark, for timer and oneshot."},
		{Name: "inverted", Kind: Bool, Default: off, Doc: "Invert heartbeat or gpio."},
		{Name: "gpio", Kind: Int, Default: "0", Doc: "Pin to follow, for gpio."},
		{Name: "port", Kind: List, Format: sysfsName, Doc: "Ports for usbport, such as usb1-port1."},
		{Name: "port_mask", Format: ledMask, Doc: "Ports to show, for switch0 and its kin."},
		{Name: "speed_mask", Format: ledMask, Doc: "Link speeds to show, likewise."},
		{Name: "color_red", Kind: Int, Doc: "Red, in an LED of several colours."},
		{Name: "color_green", Kind: Int, Doc: "Green, likewise."},
		{Name: "color_blue", Kind: Int, Doc: "Blue, likewise."},
	},
}

func checkLED(d Draft) {
	if d.Value("trigger") != "netdev" {
		return
	}
	d.Require("dev", "for trigger netdev, or the LED stays dark")
	for i, mode := range d.Values("mode") {
		if !ledNetdevMode.Valid(mode) {
			d.InvalidFormat(item("mode", i), "must be %s, or trigger netdev skips it", ledNetdevMode.Noun)
		}
	}
}

func checkLEDExists(d Draft) {
	const dir = "/sys/class/leds"
	if name := d.Value("sysfs"); name != "" && !d.Lacks(dir) && d.Lacks(dir+"/"+name) {
		d.Conflict("sysfs", "must name an LED in %s, or OpenWrt skips the section", dir)
	}
}

var systemGPIOSwitches = &Resource{
	Path:    "system/gpio_switches",
	Package: "system",
	Type:    "gpio_switch",
	Prefix:  "g",
	Later:   true,
	Reloads: "gpio_switch?",
	Doc:     "An output pin, such as the power of a port. Deleting it leaves the pin as it is.",
	Fields: []Field{
		{Name: "name", Doc: "Label."},
		{Name: "gpio_pin", Required: true, Format: sysfsName, Doc: "The pin's number, or its name in /sys/class/gpio."},
		{
			Name: "value", Kind: Bool, Dialect: DigitOnly, Quirks: &Quirks{AnyText: true}, Default: off,
			Doc: "Drive the pin high.",
		},
	},
}

var (
	// sysfsName has no slash, because the init scripts put it in paths that they write to or run.
	sysfsName     = &Format{Noun: "a name without white space, /, *, ? or [", Pattern: `[^\s/*?\[.][^\s/*?\[]*`}
	ledMask       = &Format{Noun: "a mask such as 0x1e", Pattern: `(0[xX])?[0-9A-Fa-f]{1,8}`}
	ledNetdevMode = &Format{
		Noun: "an event such as link, tx or rx", Pattern: `link(_[0-9]+)?|[tr]x(_err)?|(half|full)_duplex`,
	}
)
