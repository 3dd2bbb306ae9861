package vm

import (
	"fmt"
	"os"
	"path/filepath"
)

// Access is what host programs need to call an installed uapi.
type Access struct {
	Token, Fingerprint string
	// Via, if set, is the way that they take.
	Via string
}

// Endpoint is the API's URL at one of the router's addresses.
func Endpoint(address string) string { return "https://" + address + ":8443" }

// Env is the environment in which host programs reach the router at an address.
func (a Access) Env(address string) []string {
	env := []string{"UAPI_ENDPOINT=" + Endpoint(address), "UAPI_TOKEN=" + a.Token, "UAPI_FINGERPRINT=" + a.Fingerprint}
	if a.Via != "" {
		env = append(env, "UAPI_VIA="+a.Via)
	}
	return env
}

// OpenWrt's own feeds cannot be reached from here, and apk fails if one cannot.
const useFeed = `
rm -f /etc/apk/repositories.d/distfeeds.list
echo '%s' >/etc/apk/keys/uapi.rsa.pub
echo '%s' >/etc/apk/repositories.d/customfeeds.list
apk update`

// UseFeed makes the output of "make feed" in dist the router's only feed.
func (r *Router) UseFeed(dist string) error {
	key, err := os.ReadFile(filepath.Join(dist, "feed/keys/uapi.rsa.pub"))
	if err != nil {
		return fmt.Errorf("%w; run make feed ARCHES=x86_64", err)
	}
	url, err := r.Publish("feed", filepath.Join(dist, "feed"))
	if err != nil {
		return err
	}
	_, err = r.Run(fmt.Sprintf(useFeed, key, url))
	return err
}

const install = `
apk add uapi
for second in $(seq 60); do
	if netstat -ltn | grep -q ':8443 '; then exit 0; fi
	sleep 1
done
echo 'uapi does not listen'
logread -e uapi
exit 1`

// Install installs uapi from the feed in dist, and makes a token that may do anything.
func (r *Router) Install(dist string) (Access, error) {
	if err := r.UseFeed(dist); err != nil {
		return Access{}, err
	}
	if _, err := r.Run(install); err != nil {
		return Access{}, err
	}
	token, err := r.Run("uapi token create --name admin --scope '*:rw'")
	if err != nil {
		return Access{}, err
	}
	fingerprint, err := r.Run("uapi fingerprint")
	return Access{Token: token, Fingerprint: fingerprint}, err
}
