//go:build e2e

package packaging

import (
	"log"
	"os"
	"testing"

	"github.com/uapi/uapi/test/internal/rig"
)

// scratch holds the feed that the tests share, and its key.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "uapi-feed-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	rig.Main(m)
}
