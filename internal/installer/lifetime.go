package installer

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// ParseLifetime reads a flag's value: whole days, such as 90d, or a time such as 12h30m.
func ParseLifetime(text string) (time.Duration, error) {
	lifetime, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 15)
		lifetime = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || lifetime < time.Minute || lifetime > maxLifetime {
		return 0, errors.New("it must be a time from 1m to 3650d, such as 12h or 90d")
	}
	return lifetime, nil
}

const maxLifetime = 3650 * 24 * time.Hour
