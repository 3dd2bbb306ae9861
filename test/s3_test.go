//go:build e2e

package test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/uapi/uapi/pravo/state"
)

// freePort is below those that outgoing connections take.
func freePort() int {
	for {
		port := 20000 + rand.N(10000)
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil && l.Close() == nil {
			return port
		}
	}
}

// startS3 runs SeaweedFS on loopback, with one bucket.
func startS3(t *testing.T) state.Settings {
	need(t, "weed")
	dir, port := t.TempDir(), freePort()
	args := []string{
		"server", "-dir", dir, "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1",
		"-master.telemetry=false", "-master.volumeSizeLimitMB", "16", "-volume.max", "50",
		"-s3", "-s3.port", fmt.Sprint(port), "-s3.port.iceberg", "0",
	}
	for _, flag := range []string{
		"-master.port", "-master.port.grpc", "-volume.port", "-volume.port.grpc",
		"-filer.port", "-filer.port.grpc", "-s3.port.grpc",
	} {
		args = append(args, flag, fmt.Sprint(freePort()))
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	server := exec.Command("weed", args...)
	server.Dir, server.Stdout, server.Stderr = dir, log, log
	server.Env = append(server.Environ(), "AWS_ACCESS_KEY_ID=access", "AWS_SECRET_ACCESS_KEY=secret")
	must(t, server.Start())
	t.Cleanup(func() { kill(t, server); log.Close() })
	settings := state.Settings{
		Backend: "s3", Bucket: "estate", Prefix: "lab",
		Endpoint: fmt.Sprint("http://127.0.0.1:", port), PathStyle: true,
		AccessKey: "access", SecretKey: "secret",
	}
	admin := s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: &settings.Endpoint, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(settings.AccessKey, settings.SecretKey, ""),
	})
	eventually(t, "a bucket", func() bool {
		_, err := admin.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &settings.Bucket})
		return err == nil
	})
	return settings
}

func TestE2EStateInS3(t *testing.T) {
	t.Parallel()
	settings := startS3(t)
	keepsTheContract(t, func() state.Backend {
		b, err := state.NewS3(t.Context(), settings)
		must(t, err)
		return b
	})

	e := newEstate(t)
	must(t, shelveFake(e.dir+"/cache", "1.0.0"))
	e.env = append(e.env, "TF_PLUGIN_CACHE_DIR="+e.dir+"/cache")
	declare := func(bucket string) {
		settings.Bucket, settings.Prefix = bucket, "prod/"
		e.put("main.cue", head+"$settings: state: "+string(encode(t, settings))+`
things: [#T & {name: "a"}]
out: #Out & {value: things[0].id}
`)
	}
	declare("estate")
	e.pravo(0, "init", "--offline")
	e.put("a.hold", "")
	first := e.command("apply", "--auto-approve")
	must(t, first.Start())
	eventually(t, "the create", func() bool { return strings.Contains(e.read("calls.log"), "create a") })
	contains(t, e.apply(4), "things[0] is locked")
	must(t, os.Remove(e.dir+"/a.hold"))
	must(t, first.Wait())
	e.wantConverged()
	equal(t, "output", e.pravo(0, "output", "out"), "id-a\n")
	equal(t, "a local state", e.read("pravo.state/meta.json"), "")

	declare("misspelt")
	contains(t, e.pravo(1, "plan"), "NoSuchBucket")
}

func TestE2EFleetStatesInS3(t *testing.T) {
	t.Parallel()
	settings, s := startS3(t), newSquad(t, "a", "b")
	states := "s3://estate/fleet?path_style=true&endpoint=" + settings.Endpoint
	s.env = append(s.env, "AWS_ACCESS_KEY_ID=access", "AWS_SECRET_ACCESS_KEY=secret", "PRAVO_FLEET_STATE="+states)
	s.layer("base", 0, fleetRule("allow_web", "80"))
	s.fleet(0, "apply", "--auto-approve")
	s.wantIdle()
	s.layer("base", 0)
	s.fleet(0, "apply", "--auto-approve", "--host", "a")
	lacks(t, s.routers["a"].file("firewall"), "allow_web")
	contains(t, s.routers["b"].file("firewall"), "allow_web")
	equal(t, "a local state", s.read(".pravo/state/a/meta.json"), "")
}
