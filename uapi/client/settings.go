package client

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

// Settings are those of the Terraform provider. What they leave empty comes from the environment.
type Settings struct {
	Endpoint, Token, Fingerprint string
	// CACert is PEM, or the path of a PEM file.
	CACert   string
	Insecure *bool
	Via      string
}

// Config resolves the settings.
func (s Settings) Config(getenv func(string) string) (_ Config, err error) {
	env := ConfigFromEnv(getenv)
	c := Config{
		Endpoint:    cmp.Or(s.Endpoint, env.Endpoint),
		Token:       cmp.Or(s.Token, env.Token),
		Fingerprint: s.Fingerprint,
		Insecure:    s.Insecure != nil && *s.Insecure,
		Via:         cmp.Or(s.Via, env.Via),
	}
	// The three are one choice: a pin in the environment must not override a CA given here.
	if c.Fingerprint == "" && s.CACert == "" && !c.Insecure {
		c.Fingerprint = env.Fingerprint
		s.CACert = getenv("UAPI_CA_CERT")
		c.Insecure = env.Insecure && s.Insecure == nil
	}
	if strings.Contains(s.CACert, "-----BEGIN") {
		c.CACert = []byte(s.CACert)
	} else if s.CACert != "" {
		if c.CACert, err = os.ReadFile(s.CACert); err != nil {
			return c, fmt.Errorf("ca_cert: %w", err)
		}
	}
	// Configurations for the original provider may still name v2, which the same daemon serves.
	if base, ok := strings.CutSuffix(strings.TrimRight(c.Endpoint, "/"), "/api/v2"); ok {
		c.Endpoint = base + "/api/v3"
	}
	return c, nil
}
