package fleet

import (
	"testing"

	"github.com/uapi/uapi/test/internal/check"
)

func TestASecretUnderAPlainNameStaysHiddenWhenItGoes(t *testing.T) {
	s, _ := gateway(t)
	s.Bind("secrets: {account: correct-horse}")
	const thing = "type: UciSection\nname: thing\ndesired: {package: acme, type: thing, "
	s.Layer("base", 0, thing+"options: {mode: fast, account: {secret: account}}}")
	s.Fleet(0, "apply", "--auto-approve")
	for _, rest := range []string{"options: {mode: fast}}", "state: absent}"} {
		s.Layer("base", 0, thing+rest)
		check.Lines(t, s.Fleet(0, "plan"), `options.account +\(sensitive\) -> \(unset\)`, `cause +git$`)
	}
}

func TestAFreshCloneChangesAUsersPassword(t *testing.T) {
	s, r := gateway(t)
	s.Layer("base", 0, "type: User\nname: ann\ndesired: {passwordRef: ann}")
	for _, hash := range []string{"$6$salt$first", "$6$salt$second"} {
		s.Bind("secrets: {ann: '" + hash + "'}")
		s.Fleet(0, "apply", "--auto-approve")
		check.Contains(t, r.Read("/etc/shadow"), hash)
		forgetState(s)
	}
	s.WantIdle()
}
