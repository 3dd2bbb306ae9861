// Package lockout tests lockouts and verdicts against real packets, in network namespaces.
package lockout
