package openwrt

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"
)

// Of the log's last logDepth lines, a failure quotes the service's last logLines.
const (
	logDepth = "200"
	logLines = 8
)

// failedStart carries what the init script and the service said. That may quote
// configured values, so it is the error's Output and not its text.
func (r Root) failedStart(t *target, detail string) error {
	return &ProgramError{
		Command: t.service.Script() + " " + t.action,
		Detail:  detail,
		Output:  withoutValidOptions(t.output) + r.lastLogLines(t.service, t.began),
	}
}

// withoutValidOptions drops what OpenWrt's validator says of each option that it accepts,
// which would bury the one that it does not.
func withoutValidOptions(output string) string {
	var kept strings.Builder
	for line := range strings.Lines(output) {
		if !strings.Contains(line, " is unset and defaults to ") && !strings.HasSuffix(line, " with true\n") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// lastLogLines returns what a service has logged since a time.
func (r Root) lastLogLines(s Service, since time.Time) string {
	logread, ok := r.program("logread")
	if !ok {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), runningWait)
	defer cancel()
	log, _ := r.run(ctx, "", logread, "-t", "-l", logDepth)
	program := cmp.Or(residents[s.Name()].program, s.Name())
	var own []string
	for line := range strings.Lines(log) {
		message, older := cutTime(line, since)
		// The tag is the last word before the first colon and space, as in "daemon.crit dnsmasq[1]: ".
		head, text, _ := strings.Cut(message, ": ")
		tag := head[strings.LastIndexByte(head, ' ')+1:]
		itself := strings.HasPrefix(tag, program) || strings.HasPrefix(tag, "ujail")
		aboutIt := strings.HasPrefix(tag, "procd") && strings.Contains(text, " "+s.Name()+"::")
		if !older && (itself || aboutIt) {
			own = append(own, message)
		}
	}
	return strings.Join(own[max(0, len(own)-logLines):], "")
}

// cutTime takes the date and "[SECONDS.MILLISECONDS]" off a line of "logread -t".
func cutTime(line string, since time.Time) (message string, older bool) {
	_, rest, _ := strings.Cut(line, " [")
	stamp, message, _ := strings.Cut(rest, "] ")
	whole, _, _ := strings.Cut(stamp, ".")
	seconds, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return line, false
	}
	return message, seconds < since.Unix()
}
