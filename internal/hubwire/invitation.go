package hubwire

import (
	"encoding/hex"
	"errors"
	"net"
	"strconv"
	"strings"
)

const invitationScheme = "join://"

// An Invitation lets one router join a hub under a name.
type Invitation struct{ Address, Name, HubKey, Secret string }

// String is the join string, which needs no quotes in a shell.
func (i Invitation) String() string {
	return invitationScheme + i.Address + "/" + i.Name + "/" + i.HubKey + "/" + i.Secret
}

// ParseInvitation reads a join string. One that a mail program has wrapped is still whole.
func ParseInvitation(text string) (Invitation, error) {
	rest, ok := strings.CutPrefix(strings.Join(strings.Fields(text), ""), invitationScheme)
	parts := strings.Split(rest, "/")
	if !ok || len(parts) != 4 || !ValidAddress(parts[0]) || !ValidName(parts[1]) ||
		!ValidKey(parts[2]) || !ValidKey(parts[3]) {
		return Invitation{}, errors.New(`this is not a whole join string; copy all that "pravo hub invite" prints`)
	}
	return Invitation{parts[0], parts[1], parts[2], parts[3]}, nil
}

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// ValidName is true of the name of a router or an operator. It is that of a fleet's host, and safe in a path.
func ValidName(name string) bool {
	return name != "" && len(name) <= 63 &&
		strings.Contains(alphanumeric, name[:1]) && strings.Trim(name, alphanumeric+"._-") == ""
}

// ValidKey is true of a key, a secret or a sum.
func ValidKey(text string) bool {
	bytes, err := hex.DecodeString(text)
	return err == nil && len(bytes) == 32
}

// ValidAddress is true of a HOST:PORT that can be dialled.
func ValidAddress(address string) bool {
	host, port, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	return err == nil && portErr == nil && number != 0 &&
		host != "" && len(host) <= 253 && strings.Trim(host, alphanumeric+"._-:") == "" && !net.ParseIP(host).IsUnspecified()
}
