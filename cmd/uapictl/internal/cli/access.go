package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/uapi/uapi/internal/installer"
	"github.com/uapi/uapi/internal/via"
	"github.com/uapi/uapi/uapi/client"
)

// This file is the second half of install: a way to the API, a token, and the lines to export.

const (
	// sameSSH is the --via that names the address of the install.
	sameSSH = "ssh"
	// noToken is for the one route that needs none.
	noToken = "none"
	// directWait is short, because a firewall may drop the connection without a word, and SSH is tried next.
	directWait = 5 * time.Second
)

func (p *program) giveAccess(ctx context.Context, session *installer.Session, o installOptions) error {
	api, err := session.API(ctx)
	if err != nil {
		return err
	}
	// The way comes first, so that no token is made that could not be handed over.
	config := client.Config{Fingerprint: api.Fingerprint}
	if api.Port == "" {
		p.say(`the API has no HTTPS port, so it was not tried; set UAPI_VIA to what "pravo hub via" prints`)
	} else if config, err = p.findWay(ctx, session, api, o); err != nil {
		return err
	}
	names, err := session.Tokens(ctx)
	if err != nil {
		return err
	}
	taken := slices.Contains(names, o.token.Name)
	if taken && !o.replaceToken {
		config.Token = p.keptToken(ctx, config, o.token.Name)
		return p.export(config)
	}
	if taken {
		if err := session.RevokeToken(ctx, o.token.Name); err != nil {
			return err
		}
		p.say("revoked the old token %s", o.token.Name)
	}
	return p.exportNewToken(ctx, session, config, o.token)
}

// findWay returns the first of the ways on which the pinned API answers.
func (p *program) findWay(
	ctx context.Context, session *installer.Session, api installer.API, o installOptions,
) (client.Config, error) {
	direct := client.Config{
		Endpoint:    cmp.Or(o.endpoint, api.Endpoint(cmp.Or(session.Host, session.Address.Name))),
		Fingerprint: api.Fingerprint,
	}
	tunnel := direct
	tunnel.Via = session.Address.Text()
	var faults error
	switch {
	case p.via == via.Direct || p.via == "" && o.endpoint != "":
		return direct, unreached(probe(ctx, direct))
	case p.via == "" && session.Host != "":
		brief, cancel := context.WithTimeout(ctx, directWait)
		defer cancel()
		if faults = probe(brief, direct); faults == nil {
			return direct, nil
		}
	case p.via != "" && p.via != sameSSH:
		tunnel.Via = p.via
	}
	err := probe(ctx, tunnel)
	if err == nil {
		return tunnel, nil
	}
	if o.login.HostKeyAlias != "" {
		err = fmt.Errorf("%w\nA via finds the host key only if ssh's configuration has \"HostKeyAlias %s\" for it",
			err, o.login.HostKeyAlias)
	}
	return tunnel, unreached(errors.Join(faults, err))
}

func unreached(faults error) error {
	if faults == nil {
		return nil
	}
	return fmt.Errorf("its API cannot be reached from here, so no token was made. Mend that, and run this again:\n%w",
		faults)
}

func get(ctx context.Context, config client.Config, path string) (*client.Response, error) {
	c, err := client.New(config)
	if err != nil {
		return nil, err
	}
	return c.Do(ctx, client.Request{Method: http.MethodGet, Path: path, Fresh: true})
}

// probe takes any answer under the pinned certificate, since a wrong clock alone makes the router's health an error.
func probe(ctx context.Context, config client.Config) error {
	config.Token = noToken
	_, err := get(ctx, config, "/healthz")
	if _, answered := errors.AsType[*client.Error](err); answered {
		return nil
	}
	return err
}

// whoami returns the name of a configuration's token.
func whoami(ctx context.Context, config client.Config) (string, error) {
	answer, err := get(ctx, config, "/auth/whoami")
	if err != nil {
		return "", err
	}
	var me struct {
		Name string `json:"token_id"`
	}
	err = json.Unmarshal(answer.Body, &me)
	return me.Name, err
}

// keptToken returns UAPI_TOKEN if that is the router's token of a name. Another router's is not even sent.
func (p *program) keptToken(ctx context.Context, config client.Config, name string) string {
	if p.config.Token != "" && p.config.Fingerprint == config.Fingerprint {
		config.Token = p.config.Token
		if config.Endpoint == "" {
			return config.Token
		}
		if found, _ := whoami(ctx, config); found == name {
			p.say("kept the token %s, which is your UAPI_TOKEN", name)
			return config.Token
		}
	}
	p.say("the router has a token %s, which stays as it is and cannot be shown again. Set UAPI_TOKEN to it; "+
		"or run this again with --token-name NAME for one more, or with --replace-token", name)
	return ""
}

func (p *program) exportNewToken(
	ctx context.Context, session *installer.Session, config client.Config, token installer.Token,
) (err error) {
	if config.Token, err = session.CreateToken(ctx, token); err != nil {
		return err
	}
	if config.Endpoint != "" {
		_, err = whoami(ctx, config)
	}
	if err == nil {
		p.say("made the token %s, which cannot be shown again", token.Name)
		err = p.export(config)
	}
	if err == nil {
		return nil
	}
	// Nobody has its bearer, and its name would be in the next run's way.
	if left := session.RevokeToken(context.WithoutCancel(ctx), token.Name); left != nil {
		return fmt.Errorf("its token was not handed over: %w; run this again with --replace-token", err)
	}
	return fmt.Errorf("its token was not handed over, and is revoked: %w; run this again", err)
}

// export also empties what the shell holds for another router.
func (p *program) export(config client.Config) error {
	// This router's own via, such as a hub's, stays in force where there is no other.
	ownVia := config.Endpoint == "" && p.config.Fingerprint == config.Fingerprint
	lines := exportLine("UAPI_ENDPOINT", config.Endpoint) + exportLine("UAPI_FINGERPRINT", config.Fingerprint)
	if config.Token != "" || p.config.Token != "" {
		lines += exportLine("UAPI_TOKEN", config.Token)
	}
	if config.Via != "" || p.config.Via != "" && !ownVia {
		lines += exportLine("UAPI_VIA", config.Via)
	}
	_, err := io.WriteString(p.Stdout, lines)
	return err
}

func exportLine(name, value string) string {
	return "export " + name + "=" + installer.Quote(value) + "\n"
}
