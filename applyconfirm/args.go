package applyconfirm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/uapi/uapi/openwrt"
)

type tokenRule int

const (
	noToken tokenRule = iota
	takesToken
	needsToken
)

// arguments are parsed here because package flag stops at the token, and the
// contract has flags after it.
type arguments struct {
	token string
	flags map[string][]string
}

// parseArgs takes flags as usage spells them: "--json", or "--timeout N".
func parseArgs(args []string, rule tokenRule, flags ...string) (arguments, error) {
	a := arguments{flags: map[string][]string{}}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		takesValue := slices.ContainsFunc(flags, func(f string) bool { return strings.HasPrefix(f, arg+" ") })
		switch {
		case takesValue && len(args) == 0:
			return a, exitf(ExitUsage, "%s needs a value", arg)
		case takesValue:
			a.flags[arg] = append(a.flags[arg], args[0])
			args = args[1:]
		case slices.Contains(flags, arg) && !strings.Contains(arg, " "):
			a.flags[arg] = nil
		case rule == noToken || a.token != "" || strings.HasPrefix(arg, "-"):
			return a, exitf(ExitUsage, "unexpected argument %q; see apply-confirm help", arg)
		case !ValidToken(arg):
			return a, exitf(ExitUsage, "%q is not a window's token, which looks like ac_1718900000_0123abcd", arg)
		default:
			a.token = arg
		}
	}
	if rule == needsToken && a.token == "" {
		return a, exitf(ExitUsage, "the window's token is missing; apply-confirm status shows it")
	}
	return a, nil
}

func (a arguments) has(flag string) bool {
	_, ok := a.flags[flag]
	return ok
}

func (a arguments) last(flag string) string {
	if values := a.flags[flag]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// timeout is 0 if none was given.
func (a arguments) timeout() (int, error) {
	seconds, ok := parseSeconds(a.last("--timeout"))
	if !ok && a.has("--timeout") {
		return 0, exitf(ExitUsage, "--timeout must be whole seconds, at least 1")
	}
	return seconds, nil
}

func (a arguments) by() string { return cmp.Or(openwrt.OneLine(a.last("--by")), byCLI) }

func (a arguments) caller() (caller, error) {
	at, err := strconv.ParseInt(cmp.Or(a.last("--connected-at"), "0"), 10, 64)
	if err != nil {
		return caller{}, exitf(ExitUsage, "--connected-at must be nanoseconds of uptime")
	}
	return caller{name: a.by(), connectedAt: time.Duration(at)}, nil
}
