//go:build e2e

package lockout

import (
	"testing"

	"github.com/uapi/uapi/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
