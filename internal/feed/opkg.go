package feed

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
)

func (f *Feed) opkgIndex(ctx context.Context, arch string) (*index, error) {
	dir := "opkg/" + arch
	file, err := f.indexFile(ctx, dir, "Packages", arch)
	if err != nil {
		return nil, err
	}
	key, err := f.usignSigner(ctx, dir+"/"+file.Name, file.Data)
	if err != nil {
		return nil, err
	}
	x := &index{dir: dir, file: file, key: key, matches: opkgMatches}
	for _, r := range records(file.Data) {
		x.entries = append(x.entries, entry{
			name:          r["Package"],
			version:       r["Version"],
			arch:          r["Architecture"],
			file:          r["Filename"],
			sum:           r["SHA256sum"],
			installedSize: r.size("Installed-Size"),
		})
	}
	return x, nil
}

func opkgMatches(data []byte, sum string) bool { return sum == fmt.Sprintf("%x", sha256.Sum256(data)) }

// usignSigner returns the key that has signed the file at path.
func (f *Feed) usignSigner(ctx context.Context, path string, signed []byte) (File, error) {
	text, err := f.source.read(ctx, path+".sig", maxKeys)
	if err != nil {
		return File{}, err
	}
	signatures := usignLines(text, ed25519.SignatureSize)
	if len(signatures) != 1 {
		return File{}, fmt.Errorf(`%s.sig is not a signature, as "make feed" writes it`, path)
	}
	signature := signatures[0]
	keys, err := f.keys(ctx, "opkg/keys/"+signature.keyName)
	if err != nil {
		return File{}, err
	}
	for _, key := range usignLines(keys, ed25519.PublicKeySize) {
		if key.keyName == signature.keyName && ed25519.Verify(key.payload, signed, signature.payload) {
			return File{key.keyName, []byte("untrusted comment: public key of the uapi feed\n" + key.text + "\n")}, nil
		}
	}
	return File{}, notSigned(path)
}

// A usignLine is a key or a signature: in base64, "Ed", eight bytes that name the key, and the payload.
type usignLine struct {
	text, keyName string
	payload       []byte
}

// usignLines returns the lines whose payload has a size.
func usignLines(text []byte, size int) []usignLine {
	const head = 10
	var all []usignLine
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		data, err := base64.StdEncoding.DecodeString(line)
		if err == nil && len(data) == head+size && string(data[:2]) == "Ed" {
			all = append(all, usignLine{line, hex.EncodeToString(data[2:head]), data[head:]})
		}
	}
	return all
}
