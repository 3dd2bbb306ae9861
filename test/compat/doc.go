// Package compat holds today's tree to each release that has a folder in testdata. Its tests
// have the build tag compat, and "make compat" builds what they need.
//
// A test asks a release and today's tree the same questions, and fails for each fact that only
// the release has. It uses the programs as a user would, and must not know how they are made.
package compat
