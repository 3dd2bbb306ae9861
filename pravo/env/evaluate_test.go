package env

import (
	"log"
	"os"
	"testing"
	"time"

	"github.com/uapi/uapi/pravo/internal/bounded"
)

// TestMain lets the test binary be the worker.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == WorkerCommand {
		if err := Work(os.Stdin, os.Stdout); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

func TestAnEndlessPolicyIsRefusedByItsTime(t *testing.T) {
	const endless = `import "list"
_n: list.Range(0, 3000, 1)
x: [for a in _n for b in _n for c in _n if c < 0 {c}]
`
	self, err := bounded.Self()
	wantRefusal(t, err, "")
	p := &Plane{Options: Options{Worker: self}, workers: make(chan struct{}, 1)}
	limits := compileLimits
	limits.CPU = 200 * time.Millisecond

	err = p.runPolicies(t.Context(), limits, BadModel, policyJob{Policies: []policyFile{{"slow.cue", []byte(endless)}}})
	wantRefusal(t, err, "the policies (slow.cue) need more than 200ms of processor time; simplify them")
}
