// Package reach tests the ways to a router that are not direct: SSH, and a hub that the router dials.
package reach
