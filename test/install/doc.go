// Package install tests the reader of feeds, and "uapictl install" with a real ssh and dropbear.
package install
