//go:build e2e

package provider

import (
	"testing"

	"github.com/uapi/uapi/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
