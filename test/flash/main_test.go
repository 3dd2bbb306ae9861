//go:build e2e

package flash

import (
	"testing"

	"github.com/uapi/uapi/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
