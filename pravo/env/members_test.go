package env

import "testing"

func TestASignInEndsTheOldestOfTooManySessions(t *testing.T) {
	v := foundedVisit(t)
	var sessions []string
	for range maxSessions + 1 {
		session, err := v.SignIn(t.Context())
		wantRefusal(t, err, "")
		sessions = append(sessions, session)
	}
	_, err := v.plane.Enter(t.Context(), sessions[0], "", "")
	wantRefusal(t, err, errBadToken.Error())
	_, err = v.plane.Enter(t.Context(), sessions[1], "", "")
	wantRefusal(t, err, "")
}
