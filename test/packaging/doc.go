// Package packaging tests the feeds, and the packages as a router installs and runs them.
package packaging
