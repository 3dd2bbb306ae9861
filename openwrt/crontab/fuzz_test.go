package crontab_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/uapi/uapi/openwrt/crontab"
)

func FuzzCrontab(f *testing.F) {
	f.Add("", "0 4 * * *", "reboot")
	f.Add("MAILTO=a\n# note \\\n0 4 * * * swallowed\n@daily a\n",
		"*/5 0-6,22 1-31/2 jan-MAR fri-mon", `echo "it's"  >/tmp/x`)
	f.Add("0\t4 * *  * reboot # twice\n1 1 * * * a \\\nb\r\n0 4 * * * reboot", "0 4 * * *", "reboot")
	f.Add("1 1 * * * a \\", "* * * * *", "b")
	f.Add("1 1 * * * a \\\\\n", "* * * * *", "b\n* * * * * c")
	f.Fuzz(func(t *testing.T, text, schedule, command string) {
		jobs := crontab.Parse(text)
		for _, gone := range jobs[:min(len(jobs), 4)] {
			left := crontab.Remove(text, gone.ID())
			isGone := func(j crontab.Job) bool { return j.ID() == gone.ID() }
			sameJobs(t, left, slices.DeleteFunc(slices.Clone(jobs), isGone))
			if !keepsOnlyLinesOf(left, text) {
				t.Fatalf("removing %q from %q rewrote a line: %q", gone.Command, text, left)
			}
		}
		if crontab.CheckSchedule(schedule) != nil || crontab.CheckCommand(command) != nil {
			return
		}
		job := crontab.Job{Schedule: schedule, Command: command, AsWritten: true}
		added := crontab.Add(text, job)
		sameJobs(t, added, append(jobs, job))
		if crontab.Remove(text, job.ID()) == text && !strings.HasPrefix(crontab.Remove(added, job.ID()), text) {
			t.Fatalf("%q did not survive a job's coming and going", text)
		}
	})
}

func sameJobs(t *testing.T, text string, want []crontab.Job) {
	t.Helper()
	describe := func(jobs []crontab.Job) (all []string) {
		for _, j := range jobs {
			all = append(all, fmt.Sprintf("%s|%s|%t", j.Schedule, j.Command, j.AsWritten))
		}
		return all
	}
	if got := describe(crontab.Parse(text)); !slices.Equal(got, describe(want)) {
		t.Fatalf("%q holds %q, want %q", text, got, describe(want))
	}
}

func keepsOnlyLinesOf(part, whole string) bool {
	lines := slices.Collect(strings.Lines(whole))
	for line := range strings.Lines(part) {
		at := slices.Index(lines, line)
		if at < 0 {
			return false
		}
		lines = lines[at+1:]
	}
	return true
}
