package test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// followPage does what a page shows. A cue or yaml block that begins with a file's name is that
// file. In a console block, each command's output must hold the lines under it, and only
// a command that is shown with output may fail.
func followPage(e *estate, page string) {
	text, err := os.ReadFile(page)
	must(e.t, err)
	commands := 0
	for _, block := range regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$").FindAllStringSubmatch(string(text), -1) {
		if name := regexp.MustCompile(`^(?://|#) (\S+\.\w+)\n`).FindStringSubmatch(block[2]); name != nil {
			e.put(name[1], block[2])
		}
		if block[1] != "console" {
			continue
		}
		for _, step := range strings.Split("\n"+block[2], "\n$ ")[1:] {
			lines := strings.Split(strings.TrimSpace(step), "\n")
			cmd := e.run("sh", "-c", lines[0])
			cmd.Dir, cmd.Env = e.dir, append(append(cmd.Environ(), e.env...), "PATH="+bin+":"+os.Getenv("PATH"))
			out, err := cmd.CombinedOutput()
			if commands++; err != nil && len(lines) == 1 {
				e.t.Fatalf("%s: %v\n%s", lines[0], err, out)
			}
			contains(e.t, string(out), lines[1:]...)
		}
	}
	if commands == 0 {
		e.t.Fatal("the page shows no command")
	}
}

func TestPravoPagesWorkAsShown(t *testing.T) {
	for _, page := range []string{"tutorial", "configuration"} {
		t.Run(page, func(t *testing.T) {
			r := started(t)
			followPage(newEstate(t, r.Env(r.bearer)...), "../docs/pravo/"+page+".md")
		})
	}
}
