//go:build e2e

package pravo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/uapi/uapi/pravo/state"
	"github.com/uapi/uapi/test/internal/check"
	"github.com/uapi/uapi/test/internal/contract"
	"github.com/uapi/uapi/test/internal/estate"
	"github.com/uapi/uapi/test/internal/rig"
)

// startS3 runs SeaweedFS on loopback, with one bucket.
func startS3(t *testing.T) state.Settings {
	check.Need(t, "weed")
	dir, port := t.TempDir(), rig.FreePort()
	args := []string{
		"server", "-dir", dir, "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1",
		"-master.telemetry=false", "-master.volumeSizeLimitMB", "16", "-volume.max", "50",
		"-s3", "-s3.port", fmt.Sprint(port), "-s3.port.iceberg", "0",
	}
	for _, flag := range []string{
		"-master.port", "-master.port.grpc", "-volume.port", "-volume.port.grpc",
		"-filer.port", "-filer.port.grpc", "-s3.port.grpc",
	} {
		args = append(args, flag, fmt.Sprint(rig.FreePort()))
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	check.Must(t, err)
	server := exec.Command("weed", args...)
	server.Dir, server.Stdout, server.Stderr = dir, log, log
	server.Env = append(server.Environ(), "AWS_ACCESS_KEY_ID=access", "AWS_SECRET_ACCESS_KEY=secret")
	check.Must(t, server.Start())
	t.Cleanup(func() { estate.Kill(t, server); log.Close() })
	settings := state.Settings{
		Backend: "s3", Bucket: "estate", Prefix: "lab",
		Endpoint: fmt.Sprint("http://127.0.0.1:", port), PathStyle: true,
		AccessKey: "access", SecretKey: "secret",
	}
	admin := s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: &settings.Endpoint, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(settings.AccessKey, settings.SecretKey, ""),
	})
	check.Eventually(t, "a bucket", func() bool {
		_, err := admin.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &settings.Bucket})
		return err == nil
	})
	return settings
}

func TestE2EStateInS3(t *testing.T) {
	t.Parallel()
	settings := startS3(t)
	contract.Backend(t, func() state.Backend {
		b, err := state.NewS3(t.Context(), settings)
		check.Must(t, err)
		return b
	})

	e := estate.New(t)
	check.Must(t, shelveFake(e.Dir+"/cache", "1.0.0"))
	e.Env = append(e.Env, "TF_PLUGIN_CACHE_DIR="+e.Dir+"/cache")
	declare := func(bucket string) {
		settings.Bucket, settings.Prefix = bucket, "prod/"
		e.Put("main.cue", head+"$settings: state: "+string(rig.Encode(t, settings))+`
things: [#T & {name: "a"}]
out: #Out & {value: things[0].id}
`)
	}
	declare("estate")
	e.Pravo(0, "init", "--offline")
	e.Put("a.hold", "")
	first := e.Command("apply", "--auto-approve")
	check.Must(t, first.Start())
	check.Eventually(t, "the create", func() bool { return strings.Contains(e.Read("calls.log"), "create a") })
	check.Contains(t, e.Apply(4), "things[0] is locked")
	check.Must(t, os.Remove(e.Dir+"/a.hold"))
	check.Must(t, first.Wait())
	e.WantConverged()
	check.Equal(t, "output", e.Pravo(0, "output", "out"), "id-a\n")
	check.Equal(t, "a local state", e.Read("pravo.state/meta.json"), "")

	declare("misspelt")
	check.Contains(t, e.Pravo(1, "plan"), "NoSuchBucket")
}

func TestE2EFleetStatesInS3(t *testing.T) {
	t.Parallel()
	settings, s := startS3(t), estate.NewSquad(t, "a", "b")
	states := "s3://estate/fleet?path_style=true&endpoint=" + settings.Endpoint
	s.Env = append(s.Env, "AWS_ACCESS_KEY_ID=access", "AWS_SECRET_ACCESS_KEY=secret", "PRAVO_FLEET_STATE="+states)
	s.Layer("base", 0, estate.FleetRule("allow_web", "80"))
	s.Fleet(0, "apply", "--auto-approve")
	s.WantIdle()
	s.Layer("base", 0)
	s.Fleet(0, "apply", "--auto-approve", "--host", "a")
	check.Lacks(t, s.Routers["a"].File("firewall"), "allow_web")
	check.Contains(t, s.Routers["b"].File("firewall"), "allow_web")
	check.Equal(t, "a local state", s.Read(".pravo/state/a/meta.json"), "")
}
