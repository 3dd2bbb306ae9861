package env

import (
	"fmt"
	"log"
	"os"
	"strings"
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

func planeWithWorker(t *testing.T) *Plane {
	self, err := bounded.Self()
	wantRefusal(t, err, "")
	return &Plane{Options: Options{Worker: self}, workers: make(chan struct{}, 1)}
}

func TestAPlanOfAThousandChangesIsJudged(t *testing.T) {
	var attributes []string
	for i := range 30 {
		attributes = append(attributes, fmt.Sprintf(`"field%d": "value"`, i))
	}
	change := fmt.Sprintf(`{"action": "update", "before": {%s}, "after": {%[1]s}}`, strings.Join(attributes, ","))
	j := policyJob{
		Policies: []policyFile{{"keep.cue", []byte(`changes: [...{action: !="delete"}]`)}},
		Document: []byte(`{"changes": [` + strings.Repeat(change+",", 999) + change + `]}`),
	}
	wantRefusal(t, planeWithWorker(t).runPolicies(t.Context(), judgeLimits, Violation, j), "")
}

func TestAnEndlessPolicyIsRefusedByItsTime(t *testing.T) {
	const endless = `import "list"
_n: list.Range(0, 3000, 1)
x: [for a in _n for b in _n for c in _n if c < 0 {c}]
`
	limits := compileLimits
	limits.CPU = 200 * time.Millisecond
	j := policyJob{Policies: []policyFile{{"slow.cue", []byte(endless)}}}
	err := planeWithWorker(t).runPolicies(t.Context(), limits, BadModel, j)
	wantRefusal(t, err, "the policies (slow.cue) need more than 200ms of processor time; simplify them")
}
