// Package cli tests uapictl, the router's commands and the example guard script.
package cli
