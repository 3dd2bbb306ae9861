// Package health tests what happens when a change kills a service, an interface or SSH.
package health
