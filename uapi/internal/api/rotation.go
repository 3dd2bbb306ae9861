package api

import (
	"errors"
	"net/http"

	"github.com/uapi/uapi/internal/tokenlife"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/tokens"
)

type rotationRequest struct {
	// Now is the caller's time, in epoch seconds. A renewable token needs it.
	Now int64 `json:"now,omitempty"`
}

func (s *Server) beginRotation(req *request) (*response, error) {
	if err := s.admitRotation(req); err != nil {
		return nil, err
	}
	bearer, err := tokens.Begin(s.root, req.token)
	if err != nil {
		return nil, rotationProblem(err)
	}
	resp, err := jsonResponse(http.StatusOK, mintedToken{bearer, req.token.Name})
	if err == nil {
		resp.transient = true // or whoever else holds the old bearer could ask for the same answer
	}
	return resp, err
}

func (s *Server) commitRotation(req *request) (whoami, error) {
	if err := s.admitRotation(req); err != nil {
		return whoami{}, err
	}
	committed, err := tokens.Commit(s.root, req.token, req.started.Wall)
	if err != nil {
		return whoami{}, rotationProblem(err)
	}
	req.token = committed
	return s.whoami(req)
}

// admitRotation lets no token do what it could not before there were rotations, unless it was made renewable.
func (s *Server) admitRotation(req *request) error {
	if !req.token.Renewable {
		if err := req.requireScope(tokensScope); err != nil {
			return err
		}
	}
	body, err := decodeBody[rotationRequest](req)
	if err != nil {
		return err
	}
	if req.token.Renewable && body.Now <= 0 {
		return problem.BadRequest.New(`send your time as {"now": EPOCH_SECONDS}, to check the router's clock against`)
	}
	if err := req.token.CheckClock(req.started.Wall, body.Now); err != nil {
		return problem.Conflict.New("%v", err)
	}
	return nil
}

func rotationProblem(err error) error {
	switch {
	case errors.Is(err, tokens.ErrEnded):
		return problem.InvalidToken.New("%v", err)
	case errors.Is(err, tokens.ErrPending):
		return problem.Conflict.New("%v", err)
	default:
		return err
	}
}

// tokenWarnings are for the arm of a window. They do not refuse it: a window that is not acked does no harm.
func (req *request) tokenWarnings(timeout int) []string {
	life := req.token.Life(req.started.Wall)
	var warnings []string
	if warning := life.Warning(); warning != "" {
		warnings = append(warnings, warning)
	}
	if life.Left > 0 && life.Left <= int64(timeout) {
		warnings = append(warnings, "this window outlasts the token, and is rolled back unless it is acked within "+
			tokenlife.Span(life.Left))
	}
	return warnings
}
