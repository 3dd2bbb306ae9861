package speed

import (
	"os"
	"testing"

	"github.com/uapi/uapi/test/internal/rig"
)

func TestMain(m *testing.M) {
	if body, ok := os.LookupEnv(bareVariable); ok {
		serveBare(body)
	}
	rig.Main(m)
}
