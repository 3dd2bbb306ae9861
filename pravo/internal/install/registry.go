package install

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"

	"github.com/uapi/uapi/pravo/config"
)

// A registry is where one provider is published.
type registry struct {
	base *url.URL
	// env holds the tokens.
	env []string
	// mayBeUnsigned lets through a provider for which the registry lists no key.
	mayBeUnsigned bool
	warn          func(message string)
}

func (c *Catalog) registryOf(ctx context.Context, source string) (*registry, error) {
	// Registries know namespaces and types in lower case. Locks and records keep the source as it was written.
	host, name, _ := strings.Cut(strings.ToLower(source), "/")
	type services struct {
		Providers string `json:"providers.v1"`
	}
	discovery := &url.URL{Scheme: "https", Host: host, Path: "/.well-known/terraform.json"}
	offered, from, err := ask[services](ctx, c.Env, discovery)
	if err != nil {
		return nil, fmt.Errorf("%w\nWith no network, \"pravo init --offline\" uses the local caches", err)
	}
	if offered.Providers == "" {
		return nil, fmt.Errorf("%s is no registry of providers", host)
	}
	base, err := from.Parse(strings.TrimSuffix(offered.Providers, "/") + "/" + name + "/")
	if err != nil {
		return nil, err
	}
	return &registry{
		base: base,
		env:  c.Env,
		// OpenTofu's registry has no key for many of its providers, and OpenTofu makes the same exception.
		mayBeUnsigned: host == config.DefaultHost && c.Getenv("OPENTOFU_ENFORCE_GPG_VALIDATION") != "true",
		warn:          func(message string) { c.Warn("provider " + ShortName(source) + ": " + message) },
	}, nil
}

type published struct {
	Version   string
	Protocols []string
	Platforms []struct{ OS, Arch string }
}

// runsHere takes a version that lists no platforms, or no protocols, to have them all.
func (p published) runsHere() bool {
	built := slices.Contains(p.Platforms, struct{ OS, Arch string }{runtime.GOOS, runtime.GOARCH})
	spoken := slices.ContainsFunc(p.Protocols, func(protocol string) bool {
		major, _, _ := strings.Cut(protocol, ".")
		return major == "5" || major == "6"
	})
	return (built || p.Platforms == nil) && (spoken || len(p.Protocols) == 0)
}

// versions leaves out those that pravo cannot run on this machine.
func (r *registry) versions(ctx context.Context) (versions []string, _ error) {
	type list struct {
		Versions []published
		Warnings []string
	}
	answer, _, err := ask[list](ctx, r.env, r.base.JoinPath("versions"))
	for _, warning := range answer.Warnings {
		r.warn("the registry says: " + warning)
	}
	for _, v := range answer.Versions {
		if v.runsHere() {
			versions = append(versions, v.Version)
		}
	}
	return versions, err
}

// A build is one version for one platform.
type build struct {
	Filename    string `json:"filename"`
	DownloadURL string `json:"download_url"`
	SumsURL     string `json:"shasums_url"`
	SigURL      string `json:"shasums_signature_url"`
	Sum         string `json:"shasum"`
	SigningKeys struct {
		Keys []struct {
			Armor string `json:"ascii_armor"`
		} `json:"gpg_public_keys"`
	} `json:"signing_keys"`

	at *url.URL
}

// verified returns a build whose sum the registry vouches for, and adds to the entry the sums for all platforms.
func (r *registry) verified(ctx context.Context, entry *lockEntry) (*build, error) {
	b, from, err := ask[build](ctx, r.env, r.base.JoinPath(entry.Version, "download", runtime.GOOS, runtime.GOARCH))
	if err != nil {
		return nil, err
	}
	b.at = from
	sums, err := fetchFile(ctx, from, b.SumsURL)
	if err != nil {
		return nil, err
	}
	if len(b.SigningKeys.Keys) == 0 && r.mayBeUnsigned {
		r.warn("the registry lists no signing key for version " + entry.Version + ", so only its checksum is checked")
	} else if err := r.checkSignature(ctx, &b, sums); err != nil {
		return nil, fmt.Errorf("the signature of version %s does not verify, so nothing was installed: %w",
			entry.Version, err)
	}
	listed := false
	for line := range strings.Lines(string(sums)) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		name = strings.TrimLeft(name, " *")
		listed = listed || name == b.Filename && sum == b.Sum
		if _, other, ok := strings.Cut(name, "_"+entry.Version+"_"); ok && strings.HasSuffix(other, ".zip") {
			err = errors.Join(err, entry.accept(strings.TrimSuffix(other, ".zip"), "sha256:"+sum))
		}
	}
	if !listed {
		return nil, fmt.Errorf("the checksum of %s is not among the signed ones, so nothing was installed", b.Filename)
	}
	return &b, cmp.Or(err, entry.accept(platform, "sha256:"+b.Sum))
}

func (r *registry) checkSignature(ctx context.Context, b *build, sums []byte) error {
	if len(b.SigningKeys.Keys) == 0 {
		return errors.New("the registry names no key")
	}
	signature, err := fetchFile(ctx, b.at, b.SigURL)
	if err != nil {
		return err
	}
	expired := false
	for _, key := range b.SigningKeys.Keys {
		var ring openpgp.EntityList
		if ring, err = openpgp.ReadArmoredKeyRing(strings.NewReader(key.Armor)); err == nil {
			_, err = openpgp.CheckDetachedSignature(ring, bytes.NewReader(sums), bytes.NewReader(signature), nil)
		}
		if err == nil {
			return nil
		}
		// These are only reported of a signature that is otherwise right.
		expired = expired || errors.Is(err, pgperrors.ErrKeyExpired) || errors.Is(err, pgperrors.ErrSignatureExpired)
	}
	if !expired {
		return err
	}
	// A release outlives the key that signed it, and the registry still vouches for the key.
	r.warn("its signature is right, but the signature or its key has expired")
	return nil
}

// download installs the build in dir, and adds the hash of its files to the entry.
func (b *build) download(ctx context.Context, dir string, entry *lockEntry) error {
	at, err := b.at.Parse(b.DownloadURL)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	archive, err := os.CreateTemp(filepath.Dir(dir), ".archive-")
	if err != nil {
		return err
	}
	defer os.Remove(archive.Name())
	sum := sha256.New()
	_, err = request{url: at, limit: maxArchive, wait: archiveWait}.copyTo(ctx, io.MultiWriter(archive, sum))
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	if fmt.Sprintf("%x", sum.Sum(nil)) != b.Sum {
		return fmt.Errorf("%s does not have its signed checksum, so nothing was installed", b.Filename)
	}
	return unpack(archive.Name(), dir, entry)
}
