package feed

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"strings"
)

// In apk's version 2 formats a file is a row of gzip streams, each with a part of one tar archive.
// An index is a signature and the list. A package is a signature, a control part and the files.

func (f *Feed) apkIndex(ctx context.Context, arch string) (*index, error) {
	dir := "feed/" + arch
	file, err := f.indexFile(ctx, dir, "APKINDEX.tar.gz", arch)
	if err != nil {
		return nil, err
	}
	path := dir + "/" + file.Name
	signature, signed := cutPart(file.Data)
	keyName, ok := strings.CutPrefix(signature.Name, ".SIGN.RSA256.")
	if !ok || !plainName.MatchString(keyName) {
		return nil, fmt.Errorf(`%s is not a signed index, as "make feed" writes it`, path)
	}
	keys, err := f.keys(ctx, "feed/keys/"+keyName)
	if err != nil {
		return nil, err
	}
	key := rsaSigner(keys, signed, signature.Data)
	if key == nil {
		return nil, notSigned(path)
	}
	x := &index{dir: dir, file: file, key: File{keyName, key}, matches: apkMatches}
	list, _ := cutPart(signed)
	for _, r := range records(list.Data) {
		x.entries = append(x.entries, entry{
			name:          r["P"],
			version:       r["V"],
			arch:          r["A"],
			file:          r["P"] + "-" + r["V"] + ".apk",
			sum:           r["C"],
			installedSize: r.size("I"),
		})
	}
	return x, nil
}

// rsaSigner returns the one among keys in PEM that has made a signature, or nil.
func rsaSigner(keys, signed, signature []byte) []byte {
	sum := sha256.Sum256(signed)
	for block, rest := pem.Decode(keys); block != nil; block, rest = pem.Decode(rest) {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		key, ok := parsed.(*rsa.PublicKey)
		if ok && rsa.VerifyPKCS1v15(key, crypto.SHA256, sum[:], signature) == nil {
			return pem.EncodeToMemory(block)
		}
	}
	return nil
}

// apkMatches follows the chain: the index has the sum of the control part, which has that of the files.
func apkMatches(data []byte, sum string) bool {
	_, signed := cutPart(data)
	info, files := cutPart(signed)
	control := sha1.Sum(signed[:len(signed)-len(files)])
	return sum == "Q1"+base64.StdEncoding.EncodeToString(control[:]) &&
		bytes.Contains(info.Data, fmt.Appendf(nil, "\ndatahash = %x\n", sha256.Sum256(files)))
}

// cutPart returns the first file of the first gzip stream, and the streams that follow.
// Of damaged data it returns nothing, which matches no signature or sum.
func cutPart(data []byte) (first File, rest []byte) {
	unread := bytes.NewReader(data)
	stream, err := gzip.NewReader(unread)
	if err != nil {
		return File{}, nil
	}
	stream.Multistream(false)
	part, err := readAtMost(stream, maxIndex)
	if err != nil {
		return File{}, nil
	}
	archive := tar.NewReader(bytes.NewReader(part))
	header, err := archive.Next()
	if err != nil {
		return File{}, nil
	}
	content, err := io.ReadAll(io.LimitReader(archive, maxIndex))
	if err != nil {
		return File{}, nil
	}
	return File{header.Name, content}, data[len(data)-unread.Len():]
}
