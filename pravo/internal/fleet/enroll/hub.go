package enroll

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/internal/installer"
	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/uapi/client"
)

// invitationLife outlasts the slowest install, at whose end the invitation is used.
const invitationLife = time.Hour

func (r *run) checkHub() error {
	switch {
	case r.Hub == nil:
		return nil
	case !hubwire.ValidName(r.Operator):
		return errors.New("an operator's name has up to 63 letters, digits, ., _ and -")
	case !r.Hub.Running():
		return errors.New(`the hub is not running, so no router can join it; start it with "pravo hub serve"`)
	default:
		return nil
	}
}

// A holder is who has a name at a hub.
type holder int

const (
	nobody holder = iota
	thisRouter
	// someoneOffline cannot be asked for its certificate.
	someoneOffline
	anotherRouter
)

// A seat is a router's place at the hub, as the visit has found it.
type seat struct {
	via    via.Hub
	holder holder
	// invitation is nil if the router need not join.
	invitation *hubwire.Invitation
}

func (v *visit) bindThroughHub(ctx context.Context) error {
	member, err := v.session.Hub(ctx)
	if err != nil {
		return err
	}
	// Only the daemon can say what its file means, and a sysupgrade keeps the file alone.
	installFirst := member == nil && v.traces.Joined()
	if installFirst {
		if err := v.install(ctx, nil); err != nil {
			return err
		}
		if member, err = v.session.Hub(ctx); err != nil {
			return err
		}
	}
	s, err := v.findSeat(ctx, member)
	if err != nil {
		return err
	}
	if !installFirst {
		err = v.install(ctx, s.invitation)
	} else if s.invitation != nil {
		err = v.session.Join(ctx, *s.invitation)
	}
	if err != nil {
		return errors.Join(err, v.withdraw(s))
	}
	if s.invitation == nil {
		return v.proveSeat(ctx, s)
	}
	v.did("joined the hub at %s as %s", s.invitation.Address, s.invitation.Name)
	if err := v.proveSeat(ctx, s); err != nil {
		if v.TakeOver && (s.holder == anotherRouter || s.holder == someoneOffline) {
			v.warn("the router that had the name %s at the hub has lost it, and needs --take-over to get it back", s.via.Router)
		}
		return fmt.Errorf("%w\n%s", err, v.undoJoin(ctx, s))
	}
	return nil
}

func (v *visit) proveSeat(ctx context.Context, s seat) error {
	api, err := v.session.API(ctx)
	if err != nil {
		return err
	}
	w := way{via: s.via.Text()}
	if v.old != nil && strings.HasPrefix(v.old.Endpoint, "http://") {
		w.endpoint = "https://" + s.via.Router // a hub carries only TLS
	}
	return v.proveAndStore(ctx, []way{w}, api.Fingerprint)
}

// findSeat refuses to take a name from another router, or a router from another hub.
func (v *visit) findSeat(ctx context.Context, member *installer.Membership) (s seat, err error) {
	if v.HubVia != nil {
		s, err = v.remoteSeat(ctx, member)
	} else {
		s, err = v.localSeat(ctx, member)
	}
	if err != nil || s.holder == thisRouter && isAt(member, s.via.Router, v.hubAddress(s)) {
		return s, err
	}
	boundToHub := v.isBound() && way{via: v.old.Via}.isHub()
	// A router that has left its hub has lost its key, so the hub cannot tell that it is the same.
	returns := boundToHub && member == nil && way{via: v.old.Via}.String() == s.via.String()
	switch {
	case v.TakeOver:
	case s.holder == anotherRouter, s.holder == someoneOffline && !returns:
		return s, fmt.Errorf("another router has the name %s at the hub; choose another name, "+
			"or add --take-over if this one replaces it", s.via.Router)
	case member != nil && !boundToHub && s.holder != thisRouter && !isAt(member, s.via.Router, v.hubAddress(s)):
		return s, fmt.Errorf("this router has joined the hub at %s as %s, and can have only one; "+
			"add --take-over to move it", member.Address, member.Name)
	}
	return v.invite(ctx, s)
}

func isAt(member *installer.Membership, name, address string) bool {
	return member != nil && member.Name == name && (address == "" || member.Address == address)
}

// hubAddress is the one that the router is to dial, or "" if that is not known.
func (v *visit) hubAddress(s seat) string {
	switch {
	case v.HubVia == nil:
		return s.via.Address
	case v.Invitation != nil:
		return v.Invitation.Address
	default:
		return ""
	}
}

// localSeat has only the address and the name in its via if nobody has the name.
func (v *visit) localSeat(ctx context.Context, member *installer.Membership) (s seat, _ error) {
	key, keyErr := v.Hub.KeyOf(v.Name)
	address, err := v.Hub.Address()
	if err := errors.Join(keyErr, err); err != nil || key == "" {
		return seat{via: via.Hub{Address: address, Router: v.Name}}, err
	}
	if s.via, err = v.Hub.Via(v.Operator, v.Name); err != nil {
		return s, err
	}
	if member != nil && member.Key == key {
		s.holder = thisRouter
		return s, nil
	}
	s.holder, err = v.askHub(ctx, s.via)
	return s, err
}

func (v *visit) remoteSeat(ctx context.Context, member *installer.Membership) (s seat, err error) {
	s.via = *v.HubVia
	s.holder, err = v.askHub(ctx, s.via)
	// Its daemon may be stopped. If that is not the cause, the proof fails, and nobody has lost a name.
	if s.holder == someoneOffline && isAt(member, s.via.Router, v.hubAddress(s)) && !v.TakeOver {
		s.holder = thisRouter
	}
	return s, err
}

// askHub also shows that the via is good, before any router depends on it.
func (v *visit) askHub(ctx context.Context, through via.Hub) (holder, error) {
	_, err := probe(ctx, way{via: through.Text()}, v.traces.Fingerprint, "")
	switch {
	case err == nil:
		return thisRouter, nil
	case hubwire.IsRefusal(err, hubwire.Unjoined):
		return nobody, nil
	case hubwire.IsRefusal(err, hubwire.Offline):
		return someoneOffline, nil
	case errors.Is(err, client.ErrWrongCertificate):
		return anotherRouter, nil
	case via.Is(err, via.Unreachable):
		return nobody, fmt.Errorf("%w; this machine must reach the hub at that address too", err)
	default:
		return nobody, err
	}
}

func (v *visit) invite(ctx context.Context, s seat) (seat, error) {
	if v.HubVia != nil {
		if s.invitation = v.Invitation; s.invitation == nil {
			return s, errors.New(`the router has to join that hub; give it an invitation from "pravo hub invite"`)
		}
		return s, nil
	}
	invitation, err := v.Hub.Invite(v.Name, time.Now().Add(invitationLife))
	if err != nil {
		return s, err
	}
	s.invitation = &invitation
	if s.via, err = v.Hub.Via(v.Operator, v.Name); err == nil && s.holder == nobody {
		_, err = v.askHub(ctx, s.via)
	}
	if err != nil {
		return s, errors.Join(err, v.withdraw(s))
	}
	return s, nil
}

// canWithdraw reports whether the hub can be made to forget a name again.
func (v *visit) canWithdraw(s seat) bool {
	return v.HubVia == nil && s.holder == nobody && s.invitation != nil
}

// withdraw takes back an invitation that no router has used. One that was used, unseen, is left to the next run.
func (v *visit) withdraw(s seat) error {
	if !v.canWithdraw(s) {
		return nil
	}
	if key, err := v.Hub.KeyOf(v.Name); key != "" || err != nil {
		return err
	}
	return v.Hub.RevokeRouter(v.Name)
}

// undoJoin follows a proof that has failed, and says how it has left the router.
func (v *visit) undoJoin(ctx context.Context, s seat) string {
	const (
		stays  = "The binding is as it was. The router stays joined, so the next run needs no new invitation"
		undone = "The join was taken back, and the binding is as it was"
	)
	// A join makes a new key, and the hub now knows only that. So the router goes back only to another hub,
	// or to none if this one can forget it.
	if s.holder == thisRouter || !v.traces.Joined() && !v.canWithdraw(s) {
		return stays
	}
	if err := v.session.RestoreHub(context.WithoutCancel(ctx), v.traces); err != nil {
		return fmt.Sprintf("%s: %v", stays, err)
	}
	if v.canWithdraw(s) && v.Hub.RevokeRouter(v.Name) == nil {
		return undone
	}
	return fmt.Sprintf(`%s. Before the next try, run "pravo hub revoke %s" at the new hub`, undone, s.via.Router)
}
