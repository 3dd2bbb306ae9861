package api

import (
	"cmp"
	"net/http"
	"reflect"

	"github.com/uapi/uapi/applyconfirm"
	"github.com/uapi/uapi/internal/change"
	"github.com/uapi/uapi/internal/window/checkpoint"
	"github.com/uapi/uapi/uapi/internal/confirm"
	"github.com/uapi/uapi/uapi/internal/problem"
)

func (s *Server) checkpointRoutes() []*route {
	return []*route{
		{pattern: "/checkpoints", scope: confirm.Scope, methods: methods{
			"GET": jsonOp("List the acked changes that can be undone, newest first", s.listCheckpoints),
		}},
		{pattern: "/checkpoints/:token/diff", methods: methods{
			"GET": handlerOp[[]change.Edit]("Show what an acked change did, without its secrets", s.diffCheckpoint),
		}},
		{pattern: "/checkpoints/:token/undo", methods: methods{
			"POST": handlerOp[window]("Reverse an acked change in a new window, whose reloads are deferred", s.undo).
				withBody(reflect.TypeFor[undoRequest]()).
				withStatus(http.StatusAccepted).
				withParams("Idempotency-Key"),
		}},
	}
}

type (
	ackedChange struct {
		Token   string   `json:"token"`
		Reason  string   `json:"reason"`
		AckedAt int64    `json:"acked_at"`
		AckedBy string   `json:"acked_by"`
		Changed []string `json:"changed"`
		Undoes  string   `json:"undoes,omitempty"`
	}
	undoRequest struct {
		Timeout *int64 `json:"timeout,omitempty"`
		Reason  string `json:"reason,omitempty"`
		Wrapper bool   `json:"wrapper,omitempty"`
	}
)

func (s *Server) listCheckpoints(*request) ([]ackedChange, error) {
	all, err := s.windows.Checkpoints()
	views := make([]ackedChange, len(all))
	for i, c := range all {
		views[i] = ackedChange{
			Token: c.Token, Reason: c.Reason, AckedAt: c.AckedAt, AckedBy: c.AckedBy, Changed: c.Changed(), Undoes: c.Undoes,
		}
	}
	return views, err
}

// authorizedCheckpoint asks for the scopes of a rollback, even of one who only looks.
func (s *Server) authorizedCheckpoint(req *request) (*checkpoint.Checkpoint, error) {
	c, err := s.windows.GetCheckpoint(req.params.ByName("token"))
	if err != nil {
		return nil, cmp.Or(req.requireScope(confirm.Scope), err)
	}
	plan := confirm.Plan{Resources: c.Resources, Packages: c.Packages(), Kinds: c.Kinds}
	return c, plan.Authorize(req.token.Granted)
}

func (s *Server) diffCheckpoint(req *request) (*response, error) {
	c, err := s.authorizedCheckpoint(req)
	if err != nil {
		return nil, err
	}
	edits, err := s.windows.Diff(c.Token)
	if err != nil {
		return nil, err
	}
	return compactResponse(http.StatusOK, edits), nil
}

func (s *Server) undo(req *request) (*response, error) {
	c, err := s.authorizedCheckpoint(req)
	if err != nil {
		return nil, err
	}
	body, err := decodeBody[undoRequest](req)
	if err != nil {
		return nil, err
	}
	ask, err := windowRequest(req, armRequest{
		Timeout: body.Timeout, Reason: body.Reason, Wrapper: body.Wrapper, Reload: applyconfirm.ReloadDeferred,
	})
	if err != nil {
		return nil, err
	}
	token, err := s.windows.Undo(c.Token, ask)
	if problem.WindowClosed.Is(err) {
		return nil, problem.Conflict.New("the undo was not made: %v", err)
	} else if err != nil {
		return nil, err
	}
	return s.showWindow(req, http.StatusAccepted, token)
}
