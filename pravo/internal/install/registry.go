package install

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
)

const (
	maxDocument  = 16 << 20
	maxArchive   = 1 << 30
	documentWait = 30 * time.Second
	archiveWait  = 15 * time.Minute
)

// A registry is where one provider is published.
type registry struct{ base *url.URL }

// fetch follows a reference from base.
func fetch(ctx context.Context, base *url.URL, ref string, limit int64, into io.Writer) error {
	at, err := base.Parse(ref)
	if err != nil {
		return err
	} else if at.Scheme != "https" {
		return fmt.Errorf("%s is not https", at.Redacted())
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, at.String(), nil)
	if err != nil {
		return err
	}
	resp, err := (&http.Client{Timeout: map[bool]time.Duration{false: documentWait, true: archiveWait}[limit > maxDocument]}).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s%s: %s", at.Host, at.Path, resp.Status)
	}
	n, err := io.Copy(into, io.LimitReader(resp.Body, limit+1))
	if n > limit {
		return fmt.Errorf("%s%s is larger than %d MiB", at.Host, at.Path, limit>>20)
	}
	return err
}

func fetchJSON[T any](ctx context.Context, base *url.URL, ref string) (value T, _ error) {
	var body bytes.Buffer
	if err := fetch(ctx, base, ref, maxDocument, &body); err != nil {
		return value, err
	}
	if err := json.Unmarshal(body.Bytes(), &value); err != nil {
		return value, fmt.Errorf("%s does not answer as a registry does: %w", base.Host, err)
	}
	return value, nil
}

func registryOf(ctx context.Context, source string) (*registry, error) {
	host, name, _ := strings.Cut(source, "/")
	base := &url.URL{Scheme: "https", Host: host, Path: "/.well-known/terraform.json"}
	services, err := fetchJSON[struct {
		Providers string `json:"providers.v1"`
	}](ctx, base, "")
	if err != nil {
		return nil, fmt.Errorf("%w\nWith no network, \"pravo init --offline\" uses the local caches", err)
	} else if services.Providers == "" {
		return nil, fmt.Errorf("%s is no registry of providers", host)
	}
	base, err = base.Parse(strings.TrimSuffix(services.Providers, "/") + "/" + name + "/")
	return &registry{base}, err
}

type published struct {
	Version   string
	Platforms []struct{ OS, Arch string }
}

// versions leaves out those that have no build for this machine.
func (r *registry) versions(ctx context.Context) (versions []string, _ error) {
	list, err := fetchJSON[struct{ Versions []published }](ctx, r.base, "versions")
	for _, v := range list.Versions {
		if v.Platforms == nil || slices.Contains(v.Platforms, struct{ OS, Arch string }{runtime.GOOS, runtime.GOARCH}) {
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

// verified returns a build whose sum is signed, and adds to the entry the signed sums for all platforms.
func (r *registry) verified(ctx context.Context, entry *lockEntry) (*build, error) {
	at := r.base.JoinPath(entry.Version, "download", runtime.GOOS, runtime.GOARCH)
	b, err := fetchJSON[build](ctx, at, "")
	var sums, signature bytes.Buffer
	if b.at = at; err == nil {
		err = errors.Join(fetch(ctx, at, b.SumsURL, maxDocument, &sums), fetch(ctx, at, b.SigURL, maxDocument, &signature))
	}
	if err != nil {
		return nil, err
	}
	if err := b.checkSignature(sums.Bytes(), signature.Bytes()); err != nil {
		return nil, fmt.Errorf("the signature of version %s does not verify, so nothing was installed: %w", entry.Version, err)
	}
	listed := false
	for line := range strings.Lines(sums.String()) {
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

func (b *build) checkSignature(sums, signature []byte) error {
	err := errors.New("the registry names no key")
	for _, key := range b.SigningKeys.Keys {
		var ring openpgp.EntityList
		if ring, err = openpgp.ReadArmoredKeyRing(strings.NewReader(key.Armor)); err == nil {
			_, err = openpgp.CheckDetachedSignature(ring, bytes.NewReader(sums), bytes.NewReader(signature), nil)
		}
		// A release outlives the key that signed it, and the registry still vouches for the key.
		if err == nil || errors.Is(err, pgperrors.ErrKeyExpired) {
			return nil
		}
	}
	return err
}

func (b *build) download(ctx context.Context, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	archive, err := os.CreateTemp(filepath.Dir(dir), ".archive-")
	if err != nil {
		return err
	}
	defer os.Remove(archive.Name())
	sum := sha256.New()
	if err := errors.Join(fetch(ctx, b.at, b.DownloadURL, maxArchive, io.MultiWriter(archive, sum)), archive.Close()); err != nil {
		return err
	}
	if fmt.Sprintf("%x", sum.Sum(nil)) != b.Sum {
		return fmt.Errorf("%s does not have its signed checksum, so nothing was installed", b.Filename)
	}
	return unpack(archive.Name(), "sha256:"+b.Sum, dir)
}
