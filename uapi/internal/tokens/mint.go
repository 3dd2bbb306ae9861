package tokens

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Max bounds minting: every request hashes its bearer once for each stored token.
const Max = 500

// Confine makes child no wider than t. It inherits t's expiry, sources and rate
// where it names none, and is refused if it asks for more.
func (t *Token) Confine(child *Token) error {
	child.ExpiresAt = cmp.Or(child.ExpiresAt, t.ExpiresAt)
	child.Lifetime = cmp.Or(child.Lifetime, t.Lifetime)
	child.Rate = cmp.Or(child.Rate, t.Rate)
	child.Burst = cmp.Or(child.Burst, t.Burst)
	if len(child.AllowedCIDRs) == 0 {
		child.AllowedCIDRs = t.AllowedCIDRs
	}
	if scope, wider := child.Granted.Exceeds(t.Granted); wider {
		return fmt.Errorf("it would have %s, which its minter lacks", scope)
	}
	if t.ExpiresAt != 0 && child.ExpiresAt > t.ExpiresAt {
		return errors.New("it would outlive its minter")
	}
	if child.Renewable && t.ExpiresAt != 0 && !t.Renewable {
		return errors.New("it would be renewable, and its minter expires for good")
	}
	if child.Renewable && t.Renewable && child.Lifetime > t.Lifetime {
		return errors.New("it would have a longer lifetime than its minter")
	}
	if t.Rate != 0 && child.Rate > t.Rate || t.Burst != 0 && child.Burst > t.Burst {
		return errors.New("it would have a higher rate or burst than its minter")
	}
	for _, source := range child.AllowedCIDRs {
		if !t.admitsAll(source) {
			return fmt.Errorf("it could be used from %s, and its minter cannot", source)
		}
	}
	return nil
}

func (t *Token) admitsAll(source string) bool {
	inner, innerErr := ParseCIDR(source)
	return len(t.AllowedCIDRs) == 0 || slices.ContainsFunc(t.AllowedCIDRs, func(text string) bool {
		if text == source {
			return true
		}
		outer, err := ParseCIDR(text)
		return err == nil && innerErr == nil && outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
	})
}
