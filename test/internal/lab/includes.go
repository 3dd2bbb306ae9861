package lab

import (
	"fmt"
	"path/filepath"
	"strings"
)

// included returns the statements that bring in the files of one position, such as "chain-pre/input".
func (f firewall) included(position string) (statements []string) {
	if f.config.First("defaults").Get("auto_includes") == "0" {
		return nil
	}
	files, _ := filepath.Glob(filepath.Join(f.root, "usr/share/nftables.d", position, "*.nft"))
	for _, file := range files {
		statements = append(statements, fmt.Sprintf("include %q", file))
	}
	return statements
}

// includedChain puts the files of one end of a chain into a chain of their own, for the lab's rules to jump to.
// The declaration may be repeated.
func (f firewall) includedChain(end, chain string) (name, declaration string) {
	name = end + "_" + chain
	body := strings.Join(f.included("chain-"+end+"/"+chain), "\n")
	return name, fmt.Sprintf("add chain inet fw4 %s\nflush chain inet fw4 %[1]s\ntable inet fw4 {\nchain %[1]s {\n%s\n}\n}", name, body)
}
