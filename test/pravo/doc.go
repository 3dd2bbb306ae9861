// Package pravo tests the CUE engine as a program: its guard, providers and state.
package pravo
