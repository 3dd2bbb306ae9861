package test

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
)

// opensWhatAReleaseStored uses each kind of thing in an archive of testdata/stored.
func opensWhatAReleaseStored(t *testing.T, name, database string) {
	m := unfoundedTeam(t, database)
	archive, err := zip.OpenReader("testdata/stored/" + name + ".zip")
	must(t, err)
	defer archive.Close()
	must(t, os.CopyFS(m.data, archive))
	stored := func(name string) string {
		data, err := os.ReadFile(filepath.Join(m.data, name))
		must(t, err)
		return string(data)
	}
	if database != "" {
		conn, err := pgx.Connect(t.Context(), database)
		must(t, err)
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), stored("dump.sql"))
		must(t, err)
	}
	m.tokens["ada"], m.tokens["bob"] = stored("ada.token"), stored("bob.token")
	m.start()

	equal(t, "models", []string{m.ports("prod"), m.ports("staging")}, []string{"a=2 b=2", "a=4"})
	prod := m.listed("prod")
	equal(t, "prod", prod, listedEnv{Name: "prod", Head: prod.Head, Protected: true, CanUndo: true})
	wantLines(t, m.do(0, "env member list"), `^bob +developer`)
	wantLines(t, m.do(0, "env audit"), `prod +apply ended +\w+ gw applied`)
	wantLines(t, m.do(0, "fleet status --env prod"), `^gw +`+prod.Head[:12]+` .* applied `)
	contains(t, m.as("bob", 1, "fleet plan --env staging"), "127.0.0.1:1")

	equal(t, "requests", m.requests(), []listedRequest{{"1", "requested"}})
	m.do(0, "env approve 1")
	equal(t, "prod", m.ports("prod"), "a=3")

	// Only the engine's state says that b is prod's to remove.
	r := newRouter(t)
	r.write("/etc/config/firewall", stored("firewall"))
	m.bindTo("prod", r.start())
	m.do(0, "fleet apply --auto-approve --env prod")
	contains(t, stored("firewall"), "rule 'b'")
	lacks(t, r.file("firewall"), "rule 'b'")

	for _, want := range []string{"a=2 b=2", "a=1"} {
		m.as("bob", 0, "env approve "+m.change(2, "undo").Request)
		equal(t, "prod after an undo", m.ports("prod"), want)
	}
}

func TestEnvironmentsOfFormat1Open(t *testing.T) {
	t.Parallel()
	opensWhatAReleaseStored(t, "environments-1-bbolt", "")
}
