package enroll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/internal/installer"
	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/uapi/client"
)

// hubWait is how long a router that has just joined, or whose daemon has just started, may take to reach its hub.
const hubWait = 30 * time.Second

// A way is the part of a binding that says where its router is.
type way struct{ endpoint, via string }

// String holds no secret.
func (w way) String() string {
	if through, _ := via.Parse(w.via); through != nil {
		return through.String()
	}
	return w.endpoint
}

func (w way) isHub() bool {
	_, err := via.ParseHub(w.via)
	return err == nil
}

// probe connects as the fleet's commands will. Without an error, the router with that certificate has answered.
// No router has the empty fingerprint, and none takes the empty token.
func probe(ctx context.Context, w way, fingerprint, token string) (tokenWorks bool, _ error) {
	c, err := client.New(client.Config{
		Endpoint: w.endpoint, Via: w.via,
		Fingerprint: cmp.Or(fingerprint, strings.Repeat("0", 64)), Token: cmp.Or(token, "none"),
	})
	if err != nil {
		return false, err
	}
	defer c.Close()
	_, err = c.Do(ctx, client.Request{Method: http.MethodGet, Path: "/auth/whoami", Fresh: true})
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusUnauthorized {
		return false, nil
	}
	return err == nil, err
}

// probePatiently gives a router time to reach its hub.
func probePatiently(ctx context.Context, w way, fingerprint, token string) (tokenWorks bool, _ error) {
	giveUp := time.Now().Add(hubWait)
	for {
		tokenWorks, err := probe(ctx, w, fingerprint, token)
		if !hubwire.IsRefusal(err, hubwire.Offline) || time.Now().After(giveUp) {
			return tokenWorks, err
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

// candidates returns the ways to try without a hub of this run's, the best first.
func (v *visit) candidates(api installer.API) (all []way) {
	// Plain HTTP would show no certificate.
	if v.old != nil && v.Target.Way == AnyWay && !strings.HasPrefix(v.old.Endpoint, "http://") {
		all = append(all, way{v.old.Endpoint, v.old.Via})
		// SSH may only be open for now, and the binding has the one copy of the via.
		if all[0].isHub() {
			return all
		}
	}
	if api.Port == "" {
		return all
	}
	add := func(w way) {
		if !slices.Contains(all, w) {
			all = append(all, w)
		}
	}
	// Behind a jump host the name may mean another machine here, so it is tried only on request.
	if v.Target.Way == Direct || v.Target.Way == AnyWay && v.session.Host != "" {
		add(way{endpoint: api.Endpoint(cmp.Or(v.session.Host, v.SSH.Name))})
	}
	if v.Target.Way != Direct {
		add(way{api.Endpoint(v.SSH.Name), v.SSH.Text()})
	}
	return all
}

// choose returns the first way on which the router answers, and whether the binding's token works there.
func (v *visit) choose(ctx context.Context, ways []way, fingerprint string) (_ way, tokenWorks bool, _ error) {
	token := ""
	if v.old != nil {
		token = v.old.Token
	}
	var failures []string
	for _, w := range ways {
		v.step("trying " + w.String())
		tokenWorks, err := probePatiently(ctx, w, fingerprint, token)
		if err == nil {
			return w, tokenWorks, v.claims.way(v.Name, w)
		}
		failures = append(failures, "\n\t"+err.Error())
	}
	tried := strings.Join(failures, "")
	return way{}, false, fmt.Errorf("no way leads to the router's API:%s\n%s", tried, v.adviceOn(ways))
}

func (v *visit) adviceOn(failed []way) string {
	switch {
	case len(failed) == 0:
		return "Its daemon listens on no HTTPS port. Give a hub, or set listen_https in /etc/config/uapi"
	case v.hasHub():
		return `See why with "logread -e uapi" on the router, and run this again`
	case failed[0].isHub():
		return `See "pravo hub list", and "logread -e uapi" on the router. ` +
			"To join anew, give the hub; to do without it, add --via direct or --via ssh"
	default:
		return "Open the API's port to this machine, let ssh log in with a key, or give a hub; then run this again"
	}
}
