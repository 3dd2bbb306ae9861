package plugin

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/uapi/uapi/pravo/plugin/internal/tfplugin6"
)

// An Identity is how a provider tells an object from all others. The zero Identity is none.
type Identity struct {
	// Version is that of the identity's schema, which is not the resource's.
	Version int64           `json:"version"`
	Value   json.RawMessage `json:"value"`

	// received is the identity as it came. A planned one may hold unknowns, which Value cannot.
	received *pb.ResourceIdentityData
}

// IsZero reports whether there is none.
func (i Identity) IsZero() bool { return len(i.Value) == 0 }

type identitySchema struct {
	version int64
	typ     cty.Type
}

// identitySchema returns nil for a type that has no identity. The schemas are not among those
// that are cached, and are asked for only when an identity turns up.
func (t Type) identitySchema(ctx context.Context) (*identitySchema, error) {
	c := t.Client
	c.identityMu.Lock()
	defer c.identityMu.Unlock()
	if c.identities == nil {
		all, err := c.identitySchemas(ctx)
		if err != nil {
			return nil, err
		}
		c.identities = &all
	}
	return (*c.identities)[t.Name], nil
}

func (c *Client) identitySchemas(ctx context.Context) (map[string]*identitySchema, error) {
	var resp pb.GetResourceIdentitySchemas_Response
	_, err := c.call(ctx, "GetResourceIdentitySchemas", &pb.GetResourceIdentitySchemas_Request{}, &resp)
	if err != nil && status.Code(err) != codes.Unimplemented {
		return nil, err
	}
	var d describer
	all := map[string]*identitySchema{}
	for name, schema := range resp.GetIdentitySchemas() {
		types := map[string]cty.Type{}
		for _, a := range schema.GetIdentityAttributes() {
			types[a.GetName()] = *d.typ(a.GetType())
		}
		all[name] = &identitySchema{version: schema.GetVersion(), typ: cty.Object(types)}
	}
	return all, d.err
}

// encodeIdentity has the provider upgrade an identity that was stored under an earlier schema.
func (t Type) encodeIdentity(ctx context.Context, i Identity) (*pb.ResourceIdentityData, error) {
	if i.received != nil || i.IsZero() {
		return i.received, nil
	}
	schema, err := t.identitySchema(ctx)
	switch {
	case schema == nil:
		return nil, err
	case i.Version > schema.version:
		return nil, fmt.Errorf("its identity was written by a newer %s; upgrade the provider", t.Client.source)
	case i.Version < schema.version:
		var resp pb.UpgradeResourceIdentity_Response
		stored := &pb.RawState{Json: i.Value}
		req := &pb.UpgradeResourceIdentity_Request{TypeName: t.Name, Version: i.Version, RawIdentity: stored}
		_, err := t.Client.call(ctx, "UpgradeResourceIdentity", req, &resp)
		return resp.GetUpgradedIdentity(), err
	}
	value, err := ctyjson.Unmarshal(i.Value, schema.typ)
	if err != nil {
		return nil, fmt.Errorf("its identity does not fit the provider's schema: %w", err)
	}
	x := &codec{typ: schema.typ}
	data := x.encode(value)
	return &pb.ResourceIdentityData{IdentityData: data}, x.err
}

func (t Type) decodeIdentity(ctx context.Context, received *pb.ResourceIdentityData) (Identity, error) {
	if received.GetIdentityData() == nil {
		return Identity{}, nil
	}
	schema, err := t.identitySchema(ctx)
	if schema == nil {
		return Identity{}, err
	}
	x := &codec{typ: schema.typ}
	value := x.decode(received.GetIdentityData())
	if value.IsNull() {
		return Identity{}, x.err
	}
	data, err := ctyjson.Marshal(cty.UnknownAsNull(value), schema.typ)
	return Identity{Version: schema.version, Value: data, received: received}, err
}
