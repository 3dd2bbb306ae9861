// Package callhome is the daemon's side of a hub: joining one, staying connected to it, and dialling a
// connection for each of an operator's. It hands those to the HTTP server, and knows nothing of requests.
package callhome

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/openwrt"
)

const (
	// File is in no uci package, so no window's rollback can take a router from its hub.
	File       = "/etc/uapi/hub.json"
	fileFormat = 1
	lockWait   = 10 * time.Second
)

// A Membership is a router's place at a hub.
type Membership struct {
	Format  int    `json:"format"`
	Name    string `json:"name"`
	Address string `json:"address"`
	// Secret is the router's private key.
	Secret string `json:"private_key"`
	// HubKeys has the hub's newest key, and until that has been seen to work, the one before.
	HubKeys []string `json:"hub_keys"`
	// LastAddress is where the hub's name has led before.
	LastAddress string `json:"last_address,omitempty"`
}

// Load returns nil for a router that has joined no hub.
func Load(root openwrt.Root) (*Membership, error) { return load(root, File) }

// Matches reports whether the router has the place that a copy of File describes. The hub's keys may differ.
func Matches(root openwrt.Root, copied string) bool {
	now, _ := Load(root)
	then, _ := load(root, copied)
	return now.same(then)
}

func load(root openwrt.Root, name string) (*Membership, error) {
	f, err := root.ReadFile(name)
	if f == nil {
		return nil, err
	}
	m := new(Membership)
	if err := json.Unmarshal(f.Data, m); err != nil || !m.whole() {
		return nil, errors.New(name + " is damaged, or from a later release; join the hub again")
	}
	return m, nil
}

func (m *Membership) whole() bool {
	return m.Format == fileFormat && hubwire.ValidName(m.Name) && hubwire.ValidAddress(m.Address) &&
		hubwire.ValidKey(m.Secret) && len(m.HubKeys) > 0
}

// same ignores what the daemon itself keeps up to date. Either may be nil.
func (m *Membership) same(other *Membership) bool {
	return m != nil && other != nil && m.Name == other.Name && m.Address == other.Address && m.Secret == other.Secret
}

func (m *Membership) tlsConfig() (*tls.Config, error) {
	identity, err := hubwire.NewIdentity(m.Secret)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", File, err)
	}
	return hubwire.RouterConfig(identity, m.HubKeys), nil
}

// saveIf runs check, unless nil, once the file is written and before it takes the old one's place.
func (m *Membership) saveIf(root openwrt.Root, check func() error) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if err := root.MkdirAll("/etc/uapi", 0o755); err != nil {
		return err
	}
	return root.WriteFileIf(File, openwrt.NewFile(append(data, '\n'), 0o600), check)
}

func lock(root openwrt.Root) (*openwrt.Hold, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	return root.LockFile(ctx, "uapi.hub.lock")
}

// amend changes the stored membership, unless the router has left it.
func (m *Membership) amend(root openwrt.Root, change func(*Membership)) error {
	hold, err := lock(root)
	if err != nil {
		return err
	}
	defer hold.Release()
	stored, err := Load(root)
	if !m.same(stored) {
		return err
	}
	change(stored)
	return stored.saveIf(root, nil)
}

// Join redeems an invitation. A router that has a hub keeps it unless the new one has taken it in.
// The key is always a new one: an earlier one may have been revoked, or have come out of another router's backup.
func Join(ctx context.Context, root openwrt.Root, invitation hubwire.Invitation) error {
	hold, err := lock(root)
	if err != nil {
		return err
	}
	defer hold.Release()
	m := &Membership{
		Format:  fileFormat,
		Name:    invitation.Name,
		Address: invitation.Address,
		Secret:  hubwire.NewSecret(),
		HubKeys: []string{invitation.HubKey},
	}
	config, err := m.tlsConfig()
	if err != nil {
		return err
	}
	conn, err := connect(ctx, m.Address, config)
	if err != nil {
		return fmt.Errorf("cannot reach the hub at %s: %w; check the address, and the router's DNS and uplink. "+
			"The invitation is still good", m.Address, err)
	}
	defer conn.Close()
	m.LastAddress = conn.RemoteAddr().String()
	// The hub forgets any earlier key, so it is asked only once the new one is on flash.
	var asked bool
	err = m.saveIf(root, func() error {
		asked = true
		return m.redeem(conn, invitation.Secret)
	})
	if err != nil && !asked {
		return fmt.Errorf("cannot write %s: %w; free some flash, or mend that. The invitation is still good", File, err)
	}
	return err
}

func (m *Membership) redeem(conn *tls.Conn, secret string) error {
	_, err := hubwire.Ask(conn, hubwire.Join, m.Name, secret)
	if _, refused := errors.AsType[*hubwire.Refusal](err); refused {
		return fmt.Errorf("the hub at %s did not take the router in: %w", m.Address, err)
	}
	if err != nil {
		return fmt.Errorf("the hub at %s did not answer: %w; try again, with a new invitation if this one is used",
			m.Address, err)
	}
	return nil
}

// Leave forgets the hub, and the router's key.
func Leave(root openwrt.Root) error {
	hold, err := lock(root)
	if err != nil {
		return err
	}
	defer hold.Release()
	return root.Remove(File)
}
