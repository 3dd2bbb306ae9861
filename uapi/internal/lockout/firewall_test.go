package lockout_test

import "testing"

func TestLimitsOnNewConnections(t *testing.T) {
	const (
		on    = "defaults syn_flood=1"
		tight = "defaults synflood_rate=1/hour synflood_burst=1"
	)
	for _, c := range []change{
		{"the stock limit is turned on", cabled, "", on, "safe"},
		{"one an hour", cabled, on, tight, "unknown"},
		{"a lower rate", cabled, on, "defaults synflood_rate=24", "unknown"},
		{"a lower rate in another unit", cabled, on, "defaults synflood_rate=100/m", "unknown"},
		{"the same rate in another unit", cabled, on, "defaults synflood_rate=1500/min", "safe"},
		{"a lower burst", cabled, on, "defaults synflood_burst=0", "unknown"},
		{"an unreadable rate", cabled, on, "defaults synflood_rate=fast", "unknown"},
		{"down to the stock limit", cabled, on + " synflood_rate=100/s", "defaults synflood_rate=25/s", "safe"},
		{"a limit that is off", cabled, "", tight, "safe"},
		{"the newer option turns it off", cabled, on + " synflood_protect=0", tight, "safe"},
		{"a low limit is turned on", cabled, tight, "defaults synflood_protect=1", "unknown"},
		{"a low limit stays", cabled, on + "; " + tight, "-admin", "safe"},
		{"a lockout is still one", cabled, on, tight + "; inside input=DROP", "lockout firewall.inside"},
		{"neighbour discovery is starved", remote6, "", "icmp6 limit=1/hour", "unknown"},
	} {
		c.check(t)
	}
}

// fw4 skips a whole section over one item that it cannot read.
func TestOneBadItemInAList(t *testing.T) {
	const (
		mac   = "02:00:00:00:0a:50"
		admit = "inside input=DROP; firewall rule me src=lan target=ACCEPT "
		types = "icmp6 icmp_type=neighbour-solicitation,neighbour-advertisement,"
	)
	known := cabled
	known.MAC = mac
	for _, c := range []change{
		{"the caller's MAC", known, "", admit + "src_mac=02:00:00:00:00:01," + mac, "safe"},
		{"in another spelling", known, "", admit + "src_mac=2-0-0-0-A-50", "safe"},
		{"another MAC", known, "", admit + "src_mac=02:00:00:00:00:01", "lockout firewall.inside"},
		{"a MAC that is not known", cabled, "", admit + "src_mac=" + mac, "unknown"},
		{"a short MAC", known, "", admit + "src_mac=" + mac + ",02:00", "unknown"},
		{"a letter in a MAC", known, "", admit + "src_mac=" + mac + ",02:00:00:00:00:0O", "unknown"},
		{"a bad MAC, negated", known, "", admit + "src_mac=!02:00:00:00:00:0O", "unknown"},
		{"a bad MAC in a rule that drops", known, "",
			"firewall rule me src=lan target=DROP src_mac=" + mac + ",x", "unknown"},
		{"a port of six digits", known, "", admit + "dest_port=8443,000022", "unknown"},
		{"an address with a zone", known, "", admit + "src_ip=192.168.1.50,fe80::1%eth0", "unknown"},
		{"an address negated twice", known, "", admit + "src_ip=192.168.1.50,!!10.0.0.1", "unknown"},
		{"a blank protocol", known, "", admit + "proto=tcp,", "unknown"},
		{"a blank network", known, "", "inside network=lan,", "unknown"},
		{"more ICMP types", remote6, "", types + "echo-request,130/0", "safe"},
		{"a misspelt ICMP type", remote6, "", types + "echo_request", "unknown"},
	} {
		c.check(t)
	}
}
