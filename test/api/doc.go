// Package api tests the daemon's routes: resources, tokens, transactions and bad requests.
package api
