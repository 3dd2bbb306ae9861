// Package pravo plans and applies a directory of CUE through Terraform providers.
// Package engine names the stages. This one only lets a program run the command line.
package pravo

import "github.com/uapi/uapi/pravo/internal/cli"

// A Process is what the program has from the system.
type Process = cli.Process

// Main runs the command line, and returns the exit code.
func Main(p Process) int { return cli.Main(p) }
