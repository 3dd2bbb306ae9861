package writes

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/uci"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/problem"
)

const (
	maxOutput = 2000
	// minSecret spares the output from having every "1" in it blanked.
	minSecret = 4
)

// failure is the answer to a write that was undone, well or not.
func failure(cause, restoreErr error, redact *strings.Replacer) error {
	_, reloadFailed := errors.AsType[*openwrt.ReloadError](cause)
	var p *problem.Problem
	switch {
	case !reloadFailed:
		p = problem.From(cause)
	case restoreErr == nil:
		p = problem.ReloadRestored.New("the change was refused (%v), and the old configuration is back", cause)
	default:
		p = problem.ReloadUnrecovered.New("the change was refused (%v), and going back failed too; check the router",
			cause)
	}
	if reloadFailed {
		p.ReloadError = withOutput(cause, redact)
	}
	if restoreErr != nil {
		p.RestoreError = withOutput(restoreErr, redact)
	}
	p.Message = redact.Replace(p.Message)
	return p
}

// withOutput adds the end of what a failed program printed.
func withOutput(err error, redact *strings.Replacer) string {
	text := redact.Replace(err.Error())
	if failed, ok := errors.AsType[*openwrt.ProgramError](err); ok && strings.TrimSpace(failed.Output) != "" {
		output := strings.TrimSpace(redact.Replace(withoutFileContent(failed.Output)))
		separator := ": "
		if strings.Contains(output, "\n") {
			separator = ":\n"
		}
		text += separator + output[max(0, len(output)-maxOutput):]
	}
	return text
}

// withoutFileContent drops fw4's quotations of a set's loadfile, which can be any file that root may read.
func withoutFileContent(output string) string {
	var kept strings.Builder
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, "[!] Skipping invalid entry ") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// redactor blanks the secrets of the given versions of packages, and of all on disk:
// daemons quote the values that they reject, from whichever package.
func (q *Queue) redactor(versions ...map[string]*uci.Package) *strings.Replacer {
	var secrets []string
	names, _ := q.root.List(openwrt.ConfigDir)
	for _, name := range names {
		if p, err := q.root.LoadConfig(name); err == nil {
			secrets = append(secrets, resources.Secrets(name, p)...)
		}
	}
	for _, packages := range versions {
		for pkg, p := range packages {
			secrets = append(secrets, resources.Secrets(pkg, p)...)
		}
	}
	// Longest first, so that one secret inside another does not leave the rest showing.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			pairs = append(pairs, secret, "[secret]")
		}
	}
	return strings.NewReplacer(pairs...)
}
