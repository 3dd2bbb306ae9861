package rollout

import (
	"time"

	"github.com/uapi/uapi/internal/tokenlife"
	"github.com/uapi/uapi/pravo/state"
)

// A TokenNote is what a router has said of a binding's token, and when by this machine's clock.
type TokenNote struct {
	tokenlife.Life
	At time.Time `json:"at"`
}

// WarningAt is empty unless something should be done about the token by then.
func (n TokenNote) WarningAt(now time.Time) string {
	return n.After(int64(now.Sub(n.At) / time.Second)).Warning()
}

func (n TokenNote) expiresAt() time.Time {
	if n.Left == 0 {
		return time.Time{}
	}
	return n.At.Add(time.Duration(n.Left) * time.Second)
}

// saysTheSame allows for the time that an answer takes.
func (n TokenNote) saysTheSame(other TokenNote) bool {
	return n.Renewable == other.Renewable && n.Pending == other.Pending &&
		n.expiresAt().Sub(other.expiresAt()).Abs() < time.Minute
}

// noteToken warns of the token's end, and lets the status remember it.
func (p *Pass) noteToken(life tokenlife.Life) {
	p.Status.Token = TokenNote{}
	if life != (tokenlife.Life{}) {
		p.Status.Token = TokenNote{life, state.Now()}
	}
	if warning := life.Warning(); warning != "" {
		p.warn("%s", warning)
	}
}
