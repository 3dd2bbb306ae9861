package crontab

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

type field struct {
	noun     string
	min, max int
	names    string
}

var fields = [...]field{
	{"minute", 0, 59, ""},
	{"hour", 0, 23, ""},
	{"day", 1, 31, ""},
	{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
	{"weekday", 0, 6, "sun mon tue wed thu fri sat"},
}

// CheckSchedule refuses what BusyBox crond rejects, or runs at other times than
// other crons would.
func CheckSchedule(schedule string) error {
	parts := strings.Split(schedule, " ")
	if len(parts) != len(fields) {
		return errors.New("must be five fields with one space between them; @daily and the like are not supported")
	}
	for i, part := range parts {
		for item := range strings.SplitSeq(part, ",") {
			if err := fields[i].check(item); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f field) check(item string) error {
	span, step, stepped := strings.Cut(item, "/")
	low, high, isRange := strings.Cut(span, "-")
	switch n, err := strconv.ParseUint(step, 10, 8); {
	case span != "*" && (!f.admits(low) || isRange && !f.admits(high)):
		return fmt.Errorf("must give the %s as * or as values from %d to %d", f.noun, f.min, f.max)
	case !stepped:
		return nil
	case err != nil || n < 1 || int(n) > f.max || span != "*" && !isRange:
		return fmt.Errorf("may step the %s only after * or a range, by 1 to %d", f.noun, f.max)
	case span == "*" && f.noun == "day":
		return errors.New("cannot use */N for the day, which crond counts from day 0; write 1-31/N")
	}
	return nil
}

func (f field) admits(value string) bool {
	if n, err := strconv.ParseUint(value, 10, 8); err == nil {
		return f.min <= int(n) && int(n) <= f.max
	}
	return slices.Contains(strings.Fields(f.names), strings.ToLower(value))
}

// CheckCommand refuses a command that crond would not read back whole.
func CheckCommand(command string) error {
	switch {
	case command == "" || command != strings.TrimSpace(command):
		return errors.New("must not begin or end with white space")
	case strings.ContainsFunc(command, unicode.IsControl):
		return errors.New("must be free of control characters")
	case strings.Contains(command, "#"):
		return errors.New("must not hold #, where crond cuts it off")
	case strings.HasSuffix(command, `\`):
		return errors.New("must not end with a backslash, which would join the next line to it")
	}
	return nil
}
