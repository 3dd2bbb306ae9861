// Package upgrade tests "pravo fleet upgrade --daemons" and the routes that it uses.
package upgrade
