package env

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

func TestTheDocsSayWhetherGoGitLacksMultiAck(t *testing.T) {
	page, err := os.ReadFile("../../docs/pravo/environments.md")
	if err != nil {
		t.Fatal(err)
	}
	lacks := slices.Contains(transport.UnsupportedCapabilities, capability.MultiACK)
	warns := strings.Contains(string(page), "Azure DevOps")
	if lacks != warns {
		t.Errorf("go-git lacks multi_ack: %t; the docs warn of Azure DevOps: %t", lacks, warns)
	}
}
