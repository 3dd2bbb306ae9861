// Package catalogue tests that what a router holds reads truly, and can be sent back.
package catalogue
