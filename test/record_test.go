package test

import (
	"os"
	"strings"
	"testing"
)

func TestRecordTruncatedAcrossARebootRollsBack(t *testing.T) {
	for name, size := range map[string]int64{"to nothing": 0, "in its list of files": 400} {
		t.Run(name, func(t *testing.T) {
			r, token, before := armedAndChanged(t)
			r.Stop()
			must(t, os.Truncate(r.Path("/etc/apply-confirm/pending/"+token+"/window.json"), size))
			must(t, r.Reboot())
			r.wantFiles(before)
			contains(t, r.run("apply-confirm", "history"), token+"\trolledback\treboot", "record unreadable")
		})
	}
}

func TestDamagedRecordThatStillParsesRollsBack(t *testing.T) {
	for name, damage := range map[string][2]string{"phase": {`"armed"`, `"armee"`}, "files": {`"files"`, `"filez"`}} {
		t.Run(name, func(t *testing.T) {
			r, token, before := armedAndChanged(t)
			r.Stop()
			record := "/etc/apply-confirm/pending/" + token + "/window.json"
			r.write(record, strings.Replace(r.read(record), damage[0], damage[1], 1))
			must(t, r.Reboot())
			r.wantFiles(before)
		})
	}
}
