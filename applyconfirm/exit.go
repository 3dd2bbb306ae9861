package applyconfirm

import (
	"errors"
	"fmt"
)

// The exit codes of apply-confirm.
const (
	ExitUsage         = 2 // bad usage or a malformed token
	ExitAlreadyArmed  = 3
	ExitNotArmed      = 4 // never existed, or closed the other way
	ExitReloadFailed  = 5 // the configuration is back, but a reload failed
	ExitState         = 6 // state could not be read or written; nothing has changed
	ExitNotProven     = 7 // reloads are owed, or the caller's connection predates them
	ExitRestoreFailed = 8 // the supervisor keeps trying
	ExitConflict      = 9 // a later change stands in the way of an undo; nothing has changed
)

type exitError struct {
	code int
	error
}

func exitf(code int, format string, args ...any) error {
	return exitError{code, fmt.Errorf(format, args...)}
}

func exitCode(err error) int {
	exit, coded := errors.AsType[exitError](err)
	switch {
	case err == nil:
		return 0
	case coded:
		return exit.code
	case errors.Is(err, ErrNotLive):
		return ExitNotArmed
	default:
		return ExitState
	}
}

// notArmed says what became of a window, which may be nil.
func notArmed(token string, w *Window) error {
	switch {
	case w == nil && token == "":
		return exitf(ExitNotArmed, "no window is armed")
	case w == nil:
		return exitf(ExitNotArmed, "there is no window %s", token)
	case w.Cause != "":
		return exitf(ExitNotArmed, "window %s is %s (cause: %s)", w.Token, w.Phase, w.Cause)
	default:
		return exitf(ExitNotArmed, "window %s is %s", w.Token, w.Phase)
	}
}

func reloadFailure(w *Window) error {
	if w != nil && w.Phase == RolledBackReloadFailed {
		return exitf(ExitReloadFailed, "the configuration is restored, but reloads failed: %s", w.Error)
	}
	return nil
}
