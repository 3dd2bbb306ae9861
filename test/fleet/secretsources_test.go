package fleet

import (
	"os"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
)

func ssidWithSecret(name string) string {
	return "type: WirelessInterface\nname: " + name +
		"\ndesired: {device: radio0, network: lan, ssid: " + name + ", encryption: psk2, key: {secret: " + name + "}}"
}

func appendToBindings(s *estate.Squad, text string) {
	s.T.Helper()
	bindings, err := os.ReadFile(s.Bindings)
	check.Must(s.T, err)
	check.Must(s.T, os.WriteFile(s.Bindings, append(bindings, text...), 0o600))
}

func TestASecretIsFetchedOnlyIfItIsUsed(t *testing.T) {
	t.Parallel()
	s := estate.NewSquad(t, "a", "b")
	s.Put(".keys/a", "hush of a\r\n")
	s.Put(".keys/b", "hush of b\n")
	s.Put(".get", "#!/bin/sh\necho \"$1\" >>.asked\necho \"hush of $1\"\n")
	appendToBindings(s, `defaults:
  - secrets:
      shop: {file: ".keys/{{ host }}"}
      staff: {command: [./.get, "$(staff); all"]}
      spare: {command: [./.get, spare]}
      lost: {file: .keys/lost}
      unset: {env: NO_SUCH_VARIABLE}
`)
	s.Layer("base", 0, ssidWithSecret("shop"), ssidWithSecret("staff"))
	said := s.Fleet(0, "validate") + s.Fleet(0, "inventory")
	check.Equal(t, "commands run", s.Read(".asked"), "")

	said += s.Fleet(0, "apply", "--auto-approve", "-vv")
	check.Equal(t, "commands run", s.Read(".asked"), "$(staff); all\n")
	for host, r := range s.Routers {
		check.Contains(t, r.File("wireless"), "'hush of "+host+"'", "'hush of $(staff); all'")
	}
	s.WantIdle()

	s.Put(".keys/b", "hush again\n")
	said += s.Fleet(0, "apply", "--auto-approve")
	check.Contains(t, s.Routers["b"].File("wireless"), "'hush again'")

	// Only the host whose secret is gone fails, and it keeps what it has.
	check.Must(t, os.Remove(s.Dir+"/.keys/a"))
	before := s.Routers["a"].Files()
	reports := s.Reports(1, "apply", "--auto-approve")
	check.Lines(t, reports[0].Error,
		`the secret at .*bindings.yaml:5 of its binding cannot be had: its file cannot be read: no such file`)
	check.Equal(t, "the other", reports[1].Outcome, "converged")
	s.Routers["a"].WantFiles(before)
	s.Layer("base", 0, ssidWithSecret("unset"))
	check.Contains(t, s.Fleet(1, "plan"), "its variable is not set")
	if strings.Contains(said, "hush") {
		t.Errorf("a secret is in:\n%s", said)
	}
}
