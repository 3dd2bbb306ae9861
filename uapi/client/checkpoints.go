package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/uapi/uapi/internal/change"
)

// A Checkpoint is an acked change that can still be shown and undone.
type Checkpoint struct {
	// Token is that of the window in which it was made.
	Token   string `json:"token"`
	Reason  string `json:"reason"`
	AckedAt int64  `json:"acked_at"`
	AckedBy string `json:"acked_by"`
	// Changed names uci packages, paths, "service NAME" and "package NAME".
	Changed []string `json:"changed"`
	// Undoes is the token of the change that this one reversed, if any.
	Undoes string `json:"undoes,omitempty"`
}

// An Edit is one thing that an acked change did. It never holds a secret, or a file's content.
type Edit = change.Edit

// Checkpoints returns the router's, newest first. A daemon that is too old to have any answers not_found.
func (c *Client) Checkpoints(ctx context.Context) ([]Checkpoint, error) {
	return call[[]Checkpoint](ctx, c, Request{Method: http.MethodGet, Path: "/checkpoints"})
}

// Diff returns what the change of an acked window did.
func (c *Client) Diff(ctx context.Context, token string) ([]Edit, error) {
	return call[[]Edit](ctx, c, Request{Method: http.MethodGet, Path: checkpointPath(token) + "/diff"})
}

// Undo reverses the change of an acked window inside a new one, whose reloads are deferred. Of
// ask, only Timeout, Reason and Wrapper count. If a later change is in the way, the code is conflict.
func (c *Client) Undo(ctx context.Context, token string, ask ArmRequest) (Window, error) {
	body, err := json.Marshal(struct {
		Timeout int    `json:"timeout,omitempty"`
		Reason  string `json:"reason,omitempty"`
		Wrapper bool   `json:"wrapper,omitempty"`
	}{ask.Timeout, ask.Reason, ask.Wrapper})
	if err != nil {
		return Window{}, err
	}
	return c.open(ctx, checkpointPath(token)+"/undo", body)
}

func checkpointPath(token string) string { return "/checkpoints/" + url.PathEscape(token) }
