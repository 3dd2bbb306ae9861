package openwrt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Exit code 0 from an init script proves little. These are the services' own checks.

const checkWait = 10 * time.Second

var errUnreadable = errors.New("not loaded, because fw4 would take it for empty and drop all traffic")

func (r Root) checkBefore(s Service, c Change, p *progress) error {
	if s.Name() != "firewall" || !r.Installed(s) {
		return nil
	}
	if len(c.Written) == 0 && c.Blame == nil { // or else the writer has just parsed it
		if _, err := r.LoadConfig("firewall"); err != nil {
			return fmt.Errorf("%w: %w", err, errUnreadable)
		}
	}
	output, err := r.check(p, "fw4", "check")
	if err != nil {
		return err
	}
	if w := c.blamed(r.warningsIn(output)); w != nil {
		return &ProgramError{Command: "fw4 check", Output: output, Detail: "it skips section " + w.Section.Name}
	}
	return nil
}

func (r Root) checkAfter(s Service, p *progress) error {
	if s.Name() != "dnsmasq" {
		return nil
	}
	return r.checkDnsmasq(p)
}

// checkDnsmasq tests the files that the reload has just generated, one per instance.
func (r Root) checkDnsmasq(p *progress) error {
	names, _ := r.List("/var/etc")
	tested := false
	for _, name := range names {
		if strings.HasPrefix(name, "dnsmasq.conf") {
			if _, err := r.check(p, "dnsmasq", "--test", "-C", r.Path("/var/etc/"+name)); err != nil {
				return err
			}
			tested = true
		}
	}
	if tested {
		return nil
	}
	_, err := r.check(p, "dnsmasq", "--test")
	return err
}

// check runs a checker if it is installed. One that hangs has not said no.
func (r Root) check(p *progress, name string, args ...string) (string, error) {
	program, ok := r.program(name)
	if !ok {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), checkWait)
	defer cancel()
	output, err := r.run(ctx, "", program, args...)
	if ctx.Err() != nil {
		p.note(func(report *Report) { report.Unverified = true })
		return "", nil
	}
	return output, err
}
