package provider

import (
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/uapi/uapi/resources"
)

// A secret is a value that the router never gives back. It becomes four attributes:
//
//	NAME             sensitive, and kept in the state
//	NAME_wo          write-only, in its place
//	NAME_wo_version  changed to send NAME_wo again
//	NAME_digest      the router's keyed digest of what was last sent
//
// A secret is managed while it has a digest. For a map of secrets, that is a map too.
type secret struct{ attribute }

// drifted takes the place of a digest that the router no longer gives.
const drifted = "changed on the router"

func (s secret) writeOnly() string { return s.name + "_wo" }
func (s secret) version() string   { return s.name + "_wo_version" }
func (s secret) digest() string    { return s.name + "_digest" }

func (s secret) attributes() []attribute {
	plain := s.asOptional().with(hidden)
	unstored := plain.with(writeOnly | sensitive)
	unstored.name = s.writeOnly()
	unstored.doc = "`" + s.name + "`, kept out of plans and the state."
	digest := output(s.digest(), s.digestType(),
		"Shows a change on the router. It is keyed, and so no help in guessing the secret.")
	version := input(s.version(), tftypes.Number, optional|hidden, "Change it to send `"+s.writeOnly()+"` again.")
	return []attribute{plain, unstored, digest.with(hidden | stable), version}
}

func (s secret) digestType() tftypes.Type {
	if s.typ.Is(tftypes.Map{}) {
		return stringMap
	}
	return tftypes.String
}

// given returns the configured value, from either attribute.
func (s secret) given(config values) tftypes.Value {
	if config.has(s.writeOnly()) {
		return config[s.writeOnly()]
	}
	return config[s.name]
}

func (s secret) validate(config values) (faults resources.Invalid) {
	if config.known(s.name) && config.known(s.writeOnly()) {
		faults.Add(s.writeOnly(), resources.Conflict, "cannot be set together with %s", s.name)
	}
	if s.is(required) && s.given(config).IsNull() {
		faults.Add(s.name, resources.Required, "is required, unless %s is set", s.writeOnly())
	}
	// The router takes an empty secret for "keep the old one".
	if given := s.given(config); s.is(sensitive) && same(given, text("")) {
		faults.Add(s.name, resources.InvalidFormat, "must not be empty; leave it out to remove it")
	}
	return faults
}

// due reports whether the secret must be sent, or removed.
func (s secret) due(c change) bool {
	given := s.given(c.config)
	digest := c.prior[s.digest()]
	switch {
	case !given.IsFullyKnown(), c.changes(s.name), c.changes(s.version()):
		return !given.IsNull() || !digest.IsNull()
	case !s.typ.Is(tftypes.Map{}):
		return given.IsNull() != digest.IsNull() || c.prior.text(s.digest()) == drifted
	}
	secrets := as[map[string]tftypes.Value](given)
	digests := c.prior.entries(s.digest())
	for name := range secrets {
		if !digests.has(name) || digests.text(name) == drifted {
			return true
		}
	}
	return len(secrets) != len(digests)
}

// plan leaves the digest of a secret that is not sent, so that no write hides its drift.
func (s secret) plan(c change, planned values) {
	switch {
	case s.given(c.config).IsNull():
		delete(planned, s.digest())
	case s.due(c):
		planned[s.digest()] = unknown(s.digestType())
	}
}

// refresh compares a managed secret with the router's digest, which is "" if it has none.
func (s secret) refresh(state values, digest string) {
	if state.has(s.digest()) && state.text(s.digest()) != digest {
		state[s.digest()] = text(drifted)
	}
}
