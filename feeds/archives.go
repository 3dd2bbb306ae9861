package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/uapi/uapi/internal/release"
)

// buildArchives packs the host programs, with sums as sha256sum -c reads them.
func buildArchives(work, out string, programs []string) error {
	o := output{}
	for _, host := range [][2]string{{"darwin", "amd64"}, {"darwin", "arm64"}, {"linux", "amd64"}, {"linux", "arm64"}} {
		dir, err := target("GOOS="+host[0]+" GOARCH="+host[1]).build(work, programs...)
		if err != nil {
			return err
		}
		var members []member
		for _, program := range programs {
			data, err := os.ReadFile(filepath.Join(dir, program))
			if err != nil {
				return err
			}
			members = append(members, member{program, 0o755, data})
		}
		name, archive := fmt.Sprintf("uapi_%s_%s_%s.tar.gz", release.Version, host[0], host[1]), gzipped(tarred(true, members...))
		o["host/"+name], o["host/SHA256SUMS"] = archive, fmt.Appendf(o["host/SHA256SUMS"], "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, "host", name))
	}
	return o.write(out)
}
