package upgrade

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/uapi/uapi/test/internal/later"
	"github.com/uapi/uapi/test/internal/rig"
)

// shared holds the feed, and the programs that its packages run.
var shared string

func TestMain(m *testing.M) {
	var err error
	if shared, err = os.MkdirTemp("", "upgrade-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(shared)
	rig.Main(m)
}

// buildFeed keeps the packages small: each program in them is a script, which runs the real one.
// Before that it runs /sandbox/new-PROGRAM, so a test can break it.
var buildFeed = sync.OnceValue(func() error {
	scripts := map[string][]byte{}
	for _, name := range daemons {
		program, err := os.ReadFile(filepath.Join(rig.Bin, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(shared, name), later.Program(program), 0o755)
		}
		if err != nil {
			return err
		}
		ballast := make([]byte, 150<<10) // an upload then has several parts
		rand.Read(ballast)
		const script = "#!/bin/sh\nfault=$UAPI_ROOT/sandbox/new-%s\n[ ! -e \"$fault\" ] || . \"$fault\"\n" +
			"exec %s/%[1]s \"$@\"\n# %[3]x\n"
		scripts[name] = fmt.Appendf(nil, script, name, shared, ballast)
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	keyFile := filepath.Join(shared, "key.pem")
	text := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	if err := os.WriteFile(keyFile, text, 0o600); err != nil {
		return err
	}
	return later.Feed(shared, keyFile, scripts["uapi"], scripts["apply-confirm"])
})
