package client_test

import (
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/uapi/uapi/uapi/client"
)

func TestTrust(t *testing.T) {
	echoPath := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) }
	server := httptest.NewTLSServer(http.HandlerFunc(echoPath))
	defer server.Close()
	der := server.Certificate().Raw
	sum := sha256.Sum256(der)
	get := func(config client.Config) error {
		config.Endpoint = server.URL + "/"
		config.Token = "t\n"
		c, err := client.New(config)
		if err != nil {
			return err
		}
		defer c.Close()
		resp, err := c.Do(t.Context(), client.Request{Method: "GET", Path: "/system"})
		if err == nil && string(resp.Body) != "/api/v3/system" {
			t.Errorf("asked for %s", resp.Body)
		}
		return err
	}
	for name, config := range map[string]client.Config{
		"as uapi prints it":    {Fingerprint: fmt.Sprintf("%x\n", sum)},
		"as openssl prints it": {Fingerprint: strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":")},
		"by CA":                {CACert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})},
		"insecure":             {Insecure: true},
	} {
		if err := get(config); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	wrongPin := client.Config{Fingerprint: strings.Repeat("0", 64), Insecure: true}
	if err := get(wrongPin); !errors.Is(err, client.ErrWrongCertificate) {
		t.Errorf("a wrong pin gave %v", err)
	}
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	for want, config := range map[string]client.Config{
		"UAPI_ENDPOINT":  {Token: "t"},
		"must be a URL":  {Endpoint: "router.example:8443", Token: "t"},
		"in clear":       {Endpoint: "http://router.example", Token: "t"},
		"UAPI_TOKEN":     {Endpoint: "https://router.example"},
		"64 hexadecimal": {Endpoint: "https://router.example", Token: "t", Fingerprint: "abcd"},
	} {
		if _, err := client.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
