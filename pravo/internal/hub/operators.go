package hub

import (
	"fmt"

	"github.com/uapi/uapi/internal/hubwire"
	"github.com/uapi/uapi/internal/via"
)

// DefaultOperator is for those who do not name theirs.
const DefaultOperator = "default"

// An operator is a person or a program that may reach routers. Each of its passes follows from its secret.
type operator struct {
	versioned
	Secret string `json:"secret"`
}

func (o operator) pass(router string) string { return hubwire.Sum(o.Secret, "pass "+router) }

// Via returns an operator's way to a router that has joined or is invited. It makes the operator if that is new.
func (s *Store) Via(operatorName, router string) (way via.Hub, err error) {
	for _, name := range []string{operatorName, router} {
		if err := checkName(name); err != nil {
			return way, err
		}
	}
	if err := s.checkKnown(router); err != nil {
		return way, err
	}
	address, err := s.Address()
	if err != nil {
		return way, err
	}
	err = s.locked(func() error {
		o, err := load[operator](s.file(operatorsDir, operatorName))
		if o == nil && err == nil {
			o = &operator{current, hubwire.NewSecret()}
			err = save(s.file(operatorsDir, operatorName), *o)
		}
		if err != nil {
			return err
		}
		way = via.Hub{Address: address, Router: router, Operator: operatorName, Pass: o.pass(router)}
		return nil
	})
	return way, err
}

func (s *Store) checkKnown(router string) error {
	if m, err := s.member(router); m != nil || err != nil {
		return err
	}
	if i, err := load[invitation](s.file(invitationsDir, router)); i != nil || err != nil {
		return err
	}
	return fmt.Errorf(`the hub has no router %s; see "pravo hub list", or invite it`, router)
}

// passOf returns "" for an operator that is not known.
func (s *Store) passOf(operatorName, router string) (string, error) {
	o, err := load[operator](s.file(operatorsDir, operatorName))
	if o == nil {
		return "", err
	}
	return o.pass(router), nil
}

// Operators lists their names.
func (s *Store) Operators() ([]string, error) { return s.names(operatorsDir) }

// RevokeOperator ends every via that an operator was given. A running hub ends its connections.
func (s *Store) RevokeOperator(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	return s.announced(func() error {
		if known, err := remove(s.file(operatorsDir, name)); known || err != nil {
			return err
		}
		return fmt.Errorf(`the hub has no operator %s; see "pravo hub list"`, name)
	})
}
