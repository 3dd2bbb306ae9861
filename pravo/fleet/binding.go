package fleet

import (
	"os"

	"github.com/uapi/uapi/pravo/internal/fleet/model"
	"github.com/uapi/uapi/pravo/internal/routers"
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
}

// Check fails if a variable that it names was not set, or if its guard has a value that no router takes.
func (b *Binding) Check() error { return b.core().Check() }

func (b *Binding) core() *model.Binding {
	g := b.Guard
	return &model.Binding{
		Endpoint: b.Endpoint, Token: b.Token, Fingerprint: b.Fingerprint, CACert: b.CACert, Insecure: b.Insecure,
		Via: b.Via, Secrets: b.Secrets, Missing: b.missing,
		Guard: model.Guard{
			Disabled: g.Enabled != nil && !*g.Enabled, Timeout: g.Timeout, Wait: g.Wait, AckEndpoint: g.AckEndpoint,
			AckVia: g.AckVia, Checks: g.Checks, Reload: g.Reload, Force: g.Force, AllowDown: g.AllowDown,
		},
	}
}

// ReadBindings reads a file of them, by host.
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
	read, warnings, err := r.core.ReadBindings(name, data, getenv)
	all := make(map[string]*Binding, len(read))
	for host, b := range read {
		g := b.Guard
		all[host] = &Binding{
			Endpoint: b.Endpoint, Token: b.Token, Fingerprint: b.Fingerprint, CACert: b.CACert, Insecure: b.Insecure,
			Via: b.Via, Secrets: b.Secrets, missing: b.Missing,
			Guard: routers.Settings{
				Timeout: g.Timeout, Wait: g.Wait, AckEndpoint: g.AckEndpoint,
				AckVia: g.AckVia, Checks: g.Checks, Reload: g.Reload, Force: g.Force, AllowDown: g.AllowDown,
			},
		}
	}
	return all, warnings, exported(err)
}
