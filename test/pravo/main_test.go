package pravo

import (
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/uapi/uapi/test/internal/fake"
	"github.com/uapi/uapi/test/internal/rig"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == fakeProgram {
		protocol, _ := strconv.Atoi(os.Getenv("FAKE_PROTOCOL")) // 0 is the framework's default, 6
		if err := fake.Serve(protocol, slices.Contains(os.Args, "-debug")); err != nil {
			log.Fatal(err)
		}
		return
	}
	rig.Main(m)
}
