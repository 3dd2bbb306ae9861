package crontab_test

import (
	"fmt"
	"testing"

	"github.com/uapi/uapi/openwrt/crontab"
)

func TestParseReadsAsCrondDoes(t *testing.T) {
	for text, want := range map[string]string{
		"0\t4 * *  * reboot  now \n":               "[0 4 * * *|reboot  now|true]",
		"MAILTO=a b c d e f\n# 0 4 * * * x\n0 4\n": "[]",
		"0 4 * * * a \\\nb":                        "[0 4 * * *|a b|true]",
		"# comment \\\n0 4 * * * swallowed\n":      "[]",
		"0 4 * * * a # note\n":                     "[0 4 * * *|a|true]",
		"0 4 * * * echo '# cut'\n":                 "[0 4 * * *|echo '|false]",
		"0 4 * * * windows\r\n":                    "[0 4 * * *|windows\r|false]",
		"@daily a\n":                               "[@daily|a|false]",
	} {
		var got []string
		for _, job := range crontab.Parse(text) {
			got = append(got, fmt.Sprintf("%s|%s|%t", job.Schedule, job.Command, job.AsWritten))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAddedJobStandsAlone(t *testing.T) {
	job := crontab.Job{Schedule: "0 4 * * *", Command: "reboot"}
	for _, text := range []string{"", "1 1 * * * a", "1 1 * * * a \\", "# a \\\n"} {
		added := crontab.Add(text, job)
		if jobs := crontab.Parse(added); len(jobs) == 0 || jobs[len(jobs)-1].ID() != job.ID() {
			t.Errorf("%q lacks the job", added)
		}
		if left := crontab.Remove(added, job.ID()); len(crontab.Parse(left)) != len(crontab.Parse(text)) {
			t.Errorf("%q became %q", text, left)
		}
	}
}

func TestCheckSchedule(t *testing.T) {
	for schedule, valid := range map[string]bool{
		"*/5 0-6,22 1-31/2 jan-MAR fri-mon": true,
		"* * * *":                           false,
		"*  * * * *":                        false,
		"60 * * * *":                        false,
		"* * * * 7":                         false,
		"* * */2 * *":                       false,
		"5/2 * * * *":                       false,
		"*/0 * * * *":                       false,
	} {
		if err := crontab.CheckSchedule(schedule); (err == nil) != valid {
			t.Errorf("%q: %v", schedule, err)
		}
	}
}
