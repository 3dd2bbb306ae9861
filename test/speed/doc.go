// Package speed holds the benchmarks of the router programs.
package speed
