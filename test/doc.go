// Package test has a folder for each area of the tests that run the real programs, as processes.
// See docs/testing.md.
package test
