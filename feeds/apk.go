package main

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"strings"

	"github.com/goreleaser/nfpm/v2/apk"
)

// apkKeyName is the file in /etc/apk/keys that a signature names.
const apkKeyName = "uapi.rsa.pub"

// addAPKFeed writes apk's version 2 formats, which apk-tools 3 always reads.
func (o output) addAPKFeed(arch string, key *rsa.PrivateKey, layOut func(definition) *layout) error {
	var index bytes.Buffer
	for _, d := range definitions {
		l := layOut(d)
		l.addAPKLists()
		// What is signed is the sum of the control part, by which the index knows the package too.
		var identity []byte
		l.info.APK.Signature.KeyName = apkKeyName
		l.info.APK.Signature.SignFn = func(sum io.Reader) ([]byte, error) {
			identity, _ = io.ReadAll(sum) // it is in memory
			return rsa.SignPKCS1v15(nil, key, crypto.SHA1, identity)
		}
		data, installed, err := l.pack(apk.Default)
		if err != nil {
			return err
		}
		o[fmt.Sprintf("feed/%s/%s-%s.apk", arch, d.name, l.info.Version)] = data
		fmt.Fprintf(&index, "C:Q1%s\n", base64.StdEncoding.EncodeToString(identity))
		fmt.Fprintf(&index, "P:%s\nV:%s\nA:%s\n", d.name, l.info.Version, arch)
		fmt.Fprintf(&index, "S:%d\nI:%d\nT:%s\n", len(data), installed, d.description)
		fmt.Fprintf(&index, "L:%s\n", license)
		if d.depends != nil {
			fmt.Fprintf(&index, "D:%s\n", strings.Join(d.depends, " "))
		}
		index.WriteString("\n")
	}
	signed, err := signAPKIndex(index.Bytes(), key)
	if err != nil {
		return err
	}
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		return err
	}
	o["feed/"+arch+"/APKINDEX.tar.gz"] = signed
	o["feed/keys/"+apkKeyName] = pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})
	return nil
}

// signAPKIndex returns APKINDEX.tar.gz: the signature, and then the index.
func signAPKIndex(index []byte, key *rsa.PrivateKey) ([]byte, error) {
	body := gzipped(tarred(true, member{"APKINDEX", 0o644, index}))
	sum := sha256.Sum256(body)
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])
	if err != nil {
		return nil, err
	}
	// The two streams must read as one archive, so the first has no end.
	head := gzipped(tarred(false, member{".SIGN.RSA256." + apkKeyName, 0o644, signature}))
	return append(head, body...), nil
}
