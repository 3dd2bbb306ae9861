// Package crontab reads and edits the text of a crontab as BusyBox crond reads it.
//
// It knows nothing of files. An edit keeps every other line byte for byte.
package crontab

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// A Job is one entry.
type Job struct {
	Schedule, Command string
	// AsWritten is false if crond runs something other than what the line seems to say.
	AsWritten bool

	start, end int // of its lines in the text
}

// ID depends on the schedule and the command alone.
func (j Job) ID() string {
	sum := sha256.Sum256([]byte(j.Schedule + " " + j.Command))
	return hex.EncodeToString(sum[:6])
}

// Parse returns the jobs in file order.
func Parse(text string) []Job {
	var jobs []Job
	for start, end := 0, 0; start < len(text); start = end {
		var line string
		line, end = joinLines(text, start)
		if job, ok := parseLine(line); ok {
			job.start, job.end = start, end
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// joinLines returns the line at start with those that backslashes tie to it. That
// comes before comments are cut, so even a comment can swallow the next line.
func joinLines(text string, start int) (joined string, end int) {
	var b strings.Builder
	end = start
	for line := range strings.Lines(text[start:]) {
		end += len(line)
		line, continued := strings.CutSuffix(strings.TrimSuffix(line, "\n"), `\`)
		b.WriteString(line)
		if !continued {
			break
		}
	}
	return b.String(), end
}

const blanks = " \t"

func parseLine(line string) (Job, bool) {
	rest, _, commented := strings.Cut(line, "#")
	// A # after a blank starts a comment for the shell too, so nothing is lost.
	afterBlank := rest != strings.TrimRight(rest, blanks)
	inQuotes := strings.Count(rest, `"`)%2 == 1 || strings.Count(rest, "'")%2 == 1
	cutShort := commented && (!afterBlank || inQuotes)
	rest = strings.Trim(rest, blanks)
	count := len(fields)
	if strings.HasPrefix(rest, "@") {
		count = 1
	}
	schedule := make([]string, count)
	for i := range schedule {
		at := strings.IndexAny(rest, blanks)
		if at < 0 {
			return Job{}, false
		}
		schedule[i], rest = rest[:at], strings.TrimLeft(rest[at:], blanks)
	}
	job := Job{Schedule: strings.Join(schedule, " "), Command: rest}
	job.AsWritten = !cutShort && CheckSchedule(job.Schedule) == nil && !strings.HasSuffix(rest, "\r")
	return job, !strings.Contains(schedule[0], "=") // MAILTO= and the like
}

// Add appends a job that has passed CheckSchedule and CheckCommand.
func Add(text string, job Job) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if strings.HasSuffix(text, "\\\n") {
		text += "\n" // or the job would continue the last line
	}
	return text + job.Schedule + " " + job.Command + "\n"
}

// Remove drops every job that has an id.
func Remove(text, id string) string {
	var kept strings.Builder
	from := 0
	for _, job := range Parse(text) {
		if job.ID() == id {
			kept.WriteString(text[from:job.start])
			from = job.end
		}
	}
	return kept.String() + text[from:]
}
