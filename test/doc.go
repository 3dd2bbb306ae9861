// Package test runs the real programs, as processes, on sandbox routers.
//
// Tests named TestE2E* need root or other programs, and the build tag e2e.
package test
