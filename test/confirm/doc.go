// Package confirm tests windows, and the restore through kills, reboots and clock jumps.
package confirm
