// Package flash tests the router programs on flash that is full, failing or losing power.
package flash
