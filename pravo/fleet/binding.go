package fleet

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/fleet/rollout"
	"github.com/uapi/uapi/pravo/internal/routers"
	"github.com/uapi/uapi/pravo/internal/secrets"
)

// A Binding says where a host really is. It is never part of the model.
type Binding struct {
	Endpoint    string            `json:"endpoint"`
	Token       string            `json:"token"`
	Fingerprint string            `json:"fingerprint,omitempty"`
	CACert      string            `json:"ca_cert,omitempty"`
	Insecure    bool              `json:"insecure,omitempty"`
	Secrets     map[string]string `json:"secrets,omitempty"`
	Guard       routers.Settings  `json:"guard"`
	// Via is the way to the API, as client.Config has it.
	Via string `json:"via,omitempty"`

	// missing has the places that name a variable which is not set.
	missing []string
	// sources has the secrets that are fetched only if they are used. No JSON gives one, so a server runs no command.
	sources map[string]model.SecretSource
	// lacksLabels means that it may have got the wrong defaults.
	lacksLabels bool
}

// Check fails if a variable that it names was not set, or if its guard has a value that no router takes.
// It also fails if its file has defaults that go by labels, and was read without a repository that has the host.
func (b *Binding) Check() error {
	if b.lacksLabels {
		return model.ErrLacksLabels
	}
	core := b.core()
	for _, name := range slices.Sorted(maps.Keys(b.sources)) {
		if source := b.sources[name]; source.Fault == model.UnsetVariable {
			core.Missing = append(slices.Clip(core.Missing), "env at "+source.At.String())
		}
	}
	return core.Check()
}

// FetchSecrets puts into the Secrets of each binding those that its file keeps in other files or gets from commands.
// A Fleet fetches the ones that it uses by itself. Relative names start at dir, and a nil env is that of this process.
func FetchSecrets(ctx context.Context, bindings map[string]*Binding, dir string, env []string) error {
	fetcher := secrets.NewFetcher(dir, env)
	for _, host := range slices.Sorted(maps.Keys(bindings)) {
		b := bindings[host]
		whole, err := rollout.WithSecrets(ctx, fetcher, b.core(), slices.Sorted(maps.Keys(b.sources)))
		if err != nil {
			return fmt.Errorf("%s: %w", host, err)
		}
		b.Secrets, b.sources = whole.Secrets, whole.Sources
	}
	return nil
}

func (b *Binding) core() *model.Binding {
	g := b.Guard
	return &model.Binding{
		Endpoint: b.Endpoint, Token: b.Token, Fingerprint: b.Fingerprint, CACert: b.CACert, Insecure: b.Insecure,
		Via: b.Via, Secrets: b.Secrets, Missing: b.missing, Sources: b.sources,
		Guard: model.Guard{
			Disabled: g.Enabled != nil && !*g.Enabled, Timeout: g.Timeout, Wait: g.Wait, AckEndpoint: g.AckEndpoint,
			AckVia: g.AckVia, Checks: g.Checks, Reload: g.Reload, Force: g.Force, AllowDown: g.AllowDown,
		},
	}
}

// ReadBindings reads a file of them, by host. It runs sops for one that SOPS has encrypted.
func ReadBindings(name string, getenv func(string) string) (map[string]*Binding, error) {
	all, _, err := LoadStored(Tree{}).ReadBindings(name, getenv)
	return all, err
}

// ReadBindings also refuses a host's name in another case, and warns of a name that no host has.
func (r *Repository) ReadBindings(
	name string, getenv func(string) string,
) (_ map[string]*Binding, warnings []string, _ error) {
	data, err := readLimited(os.Open(name))
	if err != nil {
		return nil, nil, err
	}
	if model.IsEncrypted(data) {
		if data, err = secrets.Decrypt(data); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	read, warnings, err := r.core.ReadBindings(name, data, getenv)
	all := make(map[string]*Binding, len(read))
	for host, b := range read {
		g := b.Guard
		all[host] = &Binding{
			Endpoint: b.Endpoint, Token: b.Token, Fingerprint: b.Fingerprint, CACert: b.CACert, Insecure: b.Insecure,
			Via: b.Via, Secrets: b.Secrets, missing: b.Missing, sources: b.Sources, lacksLabels: b.LacksLabels,
			Guard: routers.Settings{
				Timeout: g.Timeout, Wait: g.Wait, AckEndpoint: g.AckEndpoint,
				AckVia: g.AckVia, Checks: g.Checks, Reload: g.Reload, Force: g.Force, AllowDown: g.AllowDown,
			},
		}
	}
	return all, warnings, exported(err)
}
