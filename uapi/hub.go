package uapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/internal/release"
	"github.com/uapi/uapi/uapi/internal/callhome"
	"github.com/uapi/uapi/uapi/internal/upgrade"
)

func (p Process) join(ctx context.Context, args []string) error {
	// The hub would forget the key that a rollback puts back.
	if err := upgrade.NewStore(p.Root, p.Clock, release.Version).RefuseIfOpen(); err != nil {
		return err
	}
	invitation, err := hubwire.ParseInvitation(strings.Join(args, ""))
	if err != nil {
		return err
	}
	if err := callhome.Join(ctx, p.Root, invitation); err != nil {
		return err
	}
	_, err = fmt.Fprintf(p.Stdout, "Joined the hub at %s as %s.\n", invitation.Address, invitation.Name)
	return err
}

var errNoArguments = errors.New("this command takes no arguments; see uapi help")

func (p Process) leave(args []string) error {
	if len(args) > 0 {
		return errNoArguments
	}
	if err := callhome.Leave(p.Root); err != nil {
		return err
	}
	_, err := io.WriteString(p.Stdout, "This router dials no hub.\n")
	return err
}

func (p Process) showHub(args []string) error {
	if len(args) > 0 {
		return errNoArguments
	}
	m, err := callhome.Load(p.Root)
	if err != nil {
		return err
	}
	if m == nil {
		return errors.New("this router has joined no hub")
	}
	identity, err := hubwire.NewIdentity(m.Secret)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(p.Stdout, "name: %s\naddress: %s\nkey: %s\n", m.Name, m.Address, identity.Key)
	return err
}
