package confirm

import (
	"os"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
)

func TestRecordTruncatedAcrossARebootRollsBack(t *testing.T) {
	for name, size := range map[string]int64{"to nothing": 0, "in its list of files": 400} {
		t.Run(name, func(t *testing.T) {
			r, token, before := armedAndChanged(t)
			r.Stop()
			check.Must(t, os.Truncate(r.Path("/etc/apply-confirm/pending/"+token+"/window.json"), size))
			check.Must(t, r.Reboot())
			r.WantFiles(before)
			check.Contains(t, r.Run("apply-confirm", "history"), token+"\trolledback\treboot", "record unreadable")
		})
	}
}

func TestDamagedRecordThatStillParsesRollsBack(t *testing.T) {
	for name, damage := range map[string][2]string{"phase": {`"armed"`, `"armee"`}, "files": {`"files"`, `"filez"`}} {
		t.Run(name, func(t *testing.T) {
			r, token, before := armedAndChanged(t)
			r.Stop()
			record := "/etc/apply-confirm/pending/" + token + "/window.json"
			r.Write(record, strings.Replace(r.Read(record), damage[0], damage[1], 1))
			check.Must(t, r.Reboot())
			r.WantFiles(before)
		})
	}
}
