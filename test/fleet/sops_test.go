//go:build e2e

package fleet

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/estate"
)

func TestE2EBindingsUnderSOPSLiveInGit(t *testing.T) {
	check.Need(t, "sops", "age-keygen", "git")
	t.Parallel()
	s := estate.NewSquad(t, "gw")
	r := s.Routers["gw"]
	s.Layer("base", 0, ssidWithSecret("shop"))
	appendToBindings(s, `defaults:
  - {match: {labels: {role: web}}, secrets: {shop: '0123456789'}, guard: {timeout: 60}}
`)
	key := filepath.Join(t.TempDir(), "key")
	check.Exits(t, 0, exec.Command("age-keygen", "-o", key))
	recipient := strings.TrimSpace(check.Exits(t, 0, exec.Command("age-keygen", "-y", key)))
	const file = "bindings.sops.yaml"
	output := filepath.Join(s.Dir, file)
	check.Exits(t, 0, exec.Command("sops", "--encrypt", "--age", recipient, "--output", output, s.Bindings))
	encrypted := s.Read(file)
	check.Lacks(t, encrypted, r.Bearer)
	checkout := gitFleet{s.Estate}
	checkout.git("init")
	checkout.commit()

	s.Env = append(s.Env, "PRAVO_BINDINGS="+file)
	check.Contains(t, s.Fleet(1, "plan"), file+": sops cannot decrypt it", recipient)
	s.Env = append(s.Env, "SOPS_AGE_KEY_FILE="+key)
	out := s.Fleet(0, "apply", "--auto-approve")
	check.Contains(t, r.File("wireless"), "'0123456789'")
	for _, unwanted := range []string{"0123456789", r.Bearer, "(dirty)", "not a host"} {
		check.Lacks(t, out, unwanted)
	}
	s.WantIdle()

	tokens := r.File("uapi")
	check.Contains(t, s.Fleet(1, "token", "rotate"), "is encrypted with SOPS, and pravo does not edit such a file")
	check.Equal(t, "the router's tokens", r.File("uapi"), tokens)
	check.Equal(t, "the file", s.Read(file), encrypted)

	s.Put(file, strings.Replace(encrypted, "gw:\n", "gw:\n    secrets: {added: by-hand}\n", 1))
	out = s.Fleet(1, "plan")
	check.Contains(t, out, "sops cannot decrypt it")
	check.Lacks(t, out, "by-hand")
	s.Env = append(s.Env, "PATH="+t.TempDir())
	check.Contains(t, s.Fleet(1, "plan"), "needs the program sops")
}
