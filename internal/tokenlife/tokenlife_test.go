package tokenlife

import (
	"net/http"
	"strings"
	"testing"
)

func TestWarning(t *testing.T) {
	for life, want := range map[Life]string{
		{}:                                   "",
		Life{}.After(day):                    "",
		{Left: 15 * day}:                     "",
		Life{Left: 15 * day}.After(day + 1):  "expires in 13 days, and is not renewable",
		Life{Left: day}.After(day):           "has expired",
		{Left: 15 * day, Lifetime: 90 * day}: "",
		{Left: 21 * minute, Lifetime: hour}:  "",
		{Left: 20 * minute, Lifetime: hour}:  "expires in 20 minutes",
		{Left: 47 * hour, Renewable: true}:   "expires in 47 hours; rotate it",
		{Left: 90 * day, Pending: true}:      "not finished",
	} {
		header := http.Header{}
		life.Write(header)
		got := Read(header).Warning()
		if Read(header) != life || !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%+v is read as %+v, and warns %q; want %q", life, Read(header), got, want)
		}
	}
}
