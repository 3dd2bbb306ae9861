//go:build openwrt

package openwrt

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/uapi/uapi/internal/release"
)

func TestPackagesAreApks(t *testing.T) {
	r := start(t)
	url, key := publishGreeting(t)
	r.sh("echo '" + key + "' >/etc/apk/keys/" + greetingKey)
	const greeting = "/packages/installed/greeting"
	r.call(404, get(greeting))

	r.call(200, post("/packages/feeds", `{"name": "extra", "url": "`+url+`"}`))
	r.call(200, post("/packages/installed", `{"name": "greeting"}`))
	equal(t, "the package's file", r.sh("cat /greeting"), "hello")
	contains(t, r.call(200, get(greeting)).body, `"version": "1.0-r1"`)

	r.call(204, remove(greeting))
	r.sh("test ! -e /greeting")
	r.call(204, remove("/packages/feeds/extra"))
	r.sh("! grep -r " + url + " /etc/apk/repositories.d")
}

func TestUpgradeInsideAWindowKeepsTheWindow(t *testing.T) {
	r := startFrom(t, stock)
	var err error
	r.access, err = machine.Install(previousDist)
	must(t, err)
	const readSums = "sha256sum /usr/sbin/uapi /usr/sbin/apply-confirm"
	oldSums := r.sh(readSums)
	before := r.config()
	window := r.arm(`{"resources": ["firewall"], "timeout": 600}`)
	r.call(200, openSSHToWAN)
	must(t, r.fromWAN().admitsSSH())

	must(t, machine.UseFeed(dist))
	printed := r.sh("apk upgrade uapi apply-confirm")
	if r.sh(readSums) == oldSums {
		t.Fatalf("apk upgraded nothing. Is the version still that of the earlier release?\n%s", printed)
	}
	// A process whose program was replaced reads as "(deleted)".
	eventually(t,
		r.answers(200, get("/healthz"), release.Version),
		r.holds("for pid in $(pidof uapi apply-confirm); do test -e \"$(readlink /proc/$pid/exe)\"; done"))
	contains(t, r.call(200, get(window)).body, `"phase": "armed"`)

	r.call(200, remove(window))
	r.wantConfig(before)
	eventually(t, r.wanIsClosed)

	// The guard has the token and the fingerprint from before the upgrade.
	r.guard(kept, "", addPrinter)
	eventually(t, r.knowsPrinter)
}

const greetingKey = "greeting.rsa.pub"

// publishGreeting serves a feed in apk's version 2 format, with one package that holds the file /greeting.
func publishGreeting(t *testing.T) (url, publicKey string) {
	t.Helper()
	data := apkPart(t, "greeting", "hello\n", true)
	const info = "pkgname = greeting\npkgver = 1.0-r1\narch = x86_64\nsize = 6\ndatahash = %x\n"
	control := apkPart(t, ".PKGINFO", fmt.Sprintf(info, sha256.Sum256(data)), false)
	identity := sha1.Sum(control)
	index := apkPart(t, "APKINDEX", fmt.Sprintf("C:Q1%s\nP:greeting\nV:1.0-r1\nA:x86_64\nS:%d\nI:6\n\n",
		base64.StdEncoding.EncodeToString(identity[:]), len(control)+len(data)), true)

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	sum := sha256.Sum256(index)
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])
	must(t, err)
	signed := append(apkPart(t, ".SIGN.RSA256."+greetingKey, string(signature), false), index...)

	feed := t.TempDir()
	dir := filepath.Join(feed, "x86_64")
	must(t, os.Mkdir(dir, 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "APKINDEX.tar.gz"), signed, 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "greeting-1.0-r1.apk"), append(control, data...), 0o644))
	url, err = machine.Publish("extra", feed)
	must(t, err)

	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	must(t, err)
	return url, string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}))
}

// apkPart is a gzipped archive of one file. apk reads several in a row as one, so only the last has an end.
func apkPart(t *testing.T, name, content string, last bool) []byte {
	t.Helper()
	var part bytes.Buffer
	zipper := gzip.NewWriter(&part)
	archive := tar.NewWriter(zipper)
	header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(content)), Uname: "root", Gname: "root"}
	header.PAXRecords = map[string]string{"APK-TOOLS.checksum.SHA1": fmt.Sprintf("%x", sha1.Sum([]byte(content)))}
	must(t, archive.WriteHeader(header))
	_, err := archive.Write([]byte(content))
	must(t, err)
	must(t, archive.Flush())
	if last {
		must(t, archive.Close())
	}
	must(t, zipper.Close())
	return part.Bytes()
}
