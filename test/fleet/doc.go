// Package fleet tests fleets: layers, rollouts and reconciliation.
package fleet
