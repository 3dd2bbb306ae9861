package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	pb "github.com/uapi/uapi/pravo/plugin/internal/tfplugin6"
)

// terraformVersion is the release whose protocol features this client has.
const terraformVersion = "1.11.0"

func capabilities() *pb.ClientCapabilities {
	return &pb.ClientCapabilities{WriteOnlyAttributesAllowed: true}
}

// An Object is a resource's state, with what the provider keeps beside it.
type Object struct {
	Value    cty.Value
	Private  []byte
	Identity Identity
}

// A Type is one of a running provider's types.
type Type struct {
	Client *Client
	Name   string
	Schema *Schema
}

func (t Type) codec() *codec { return &codec{typ: t.Schema.Type()} }

// Configure validates the provider's configuration, and applies it.
func (c *Client) Configure(ctx context.Context, schema *Schema, config cty.Value) (Warnings, error) {
	x := &codec{typ: schema.Type()}
	encoded := x.encode(config)
	validate := &pb.ValidateProviderConfig_Request{Config: encoded}
	warnings := x.send(ctx, c, "ValidateProviderConfig", validate, &pb.ValidateProviderConfig_Response{})
	configure := &pb.ConfigureProvider_Request{
		TerraformVersion: terraformVersion, Config: encoded, ClientCapabilities: capabilities(),
	}
	more := x.send(ctx, c, "ConfigureProvider", configure, &pb.ConfigureProvider_Response{})
	return append(warnings, more...), x.err
}

// Stop asks the provider to give up the calls that it is in.
func (c *Client) Stop(ctx context.Context) error {
	_, err := c.call(ctx, "StopProvider", &pb.StopProvider_Request{}, &pb.StopProvider_Response{})
	return err
}

// Validate checks a resource's configuration.
func (t Type) Validate(ctx context.Context, config cty.Value) (Warnings, error) {
	x := t.codec()
	encoded := x.encode(config)
	req := &pb.ValidateResourceConfig_Request{TypeName: t.Name, Config: encoded, ClientCapabilities: capabilities()}
	warnings := x.send(ctx, t.Client, "ValidateResourceConfig", req, &pb.ValidateResourceConfig_Response{})
	return warnings, x.err
}

// Upgrade reads stored attributes of an earlier schema version.
func (t Type) Upgrade(ctx context.Context, version int64, attributes []byte) (cty.Value, error) {
	var resp pb.UpgradeResourceState_Response
	x := t.codec()
	stored := &pb.RawState{Json: attributes}
	req := &pb.UpgradeResourceState_Request{TypeName: t.Name, Version: version, RawState: stored}
	x.send(ctx, t.Client, "UpgradeResourceState", req, &resp)
	v := x.decode(resp.GetUpgradedState())
	return v, x.err
}

// Read returns a null object if it is gone.
func (t Type) Read(ctx context.Context, prior Object) (Object, Warnings, error) {
	identity, err := t.encodeIdentity(ctx, prior.Identity)
	if err != nil {
		return Object{}, nil, err
	}
	var resp pb.ReadResource_Response
	x := t.codec()
	warnings := x.send(ctx, t.Client, "ReadResource", &pb.ReadResource_Request{
		TypeName: t.Name, CurrentState: x.encode(prior.Value), Private: prior.Private, CurrentIdentity: identity,
		ClientCapabilities: capabilities(),
	}, &resp)
	now := Object{Value: x.decode(resp.GetNewState()), Private: resp.GetPrivate()}
	now.Identity, err = t.decodeIdentity(ctx, resp.GetNewIdentity())
	return now, warnings, cmp.Or(x.err, err)
}

// Import finds an existing object, and reads it.
func (t Type) Import(ctx context.Context, id string) (Object, Warnings, error) {
	var resp pb.ImportResourceState_Response
	x := t.codec()
	req := &pb.ImportResourceState_Request{TypeName: t.Name, Id: id, ClientCapabilities: capabilities()}
	x.send(ctx, t.Client, "ImportResourceState", req, &resp)
	for _, found := range resp.GetImportedResources() {
		if found.GetTypeName() != t.Name && found.GetTypeName() != "" {
			continue
		}
		stub := Object{Value: x.decode(found.GetState()), Private: found.GetPrivate()}
		var err error
		stub.Identity, err = t.decodeIdentity(ctx, found.GetIdentity())
		if err := cmp.Or(x.err, err); err != nil {
			return Object{}, nil, err
		}
		if o, warnings, err := t.Read(ctx, stub); err != nil || !o.Value.IsNull() {
			return o, warnings, err
		}
	}
	if x.err == nil {
		x.err = fmt.Errorf("there is no %s with id %q", t.Name, id)
	}
	return Object{}, nil, x.err
}

// A Planned is what a provider means to make.
type Planned struct {
	Object
	// Replace is the attributes that cannot change in place.
	Replace []cty.Path
	// Loose means that the provider's SDK does not keep to its plans exactly.
	Loose    bool
	Warnings Warnings
}

// Plan takes a null prior for a create, and a null config for a delete. It refuses a plan that is not as configured.
func (t Type) Plan(ctx context.Context, prior Object, config cty.Value) (Planned, error) {
	identity, err := t.encodeIdentity(ctx, prior.Identity)
	if err != nil {
		return Planned{}, err
	}
	var resp pb.PlanResourceChange_Response
	x := t.codec()
	warnings := x.send(ctx, t.Client, "PlanResourceChange", &pb.PlanResourceChange_Request{
		TypeName: t.Name, PriorState: x.encode(prior.Value), PriorPrivate: prior.Private, PriorIdentity: identity,
		Config: x.encode(config), ProposedNewState: x.encode(t.Schema.Storable(t.Schema.Propose(prior.Value, config))),
		ClientCapabilities: capabilities(),
	}, &resp)
	p := Planned{
		Object: Object{Value: t.Schema.Storable(x.decode(resp.GetPlannedState())), Private: resp.GetPlannedPrivate()},
		Loose:  resp.GetLegacyTypeSystem(), Warnings: warnings,
	}
	for _, path := range resp.GetRequiresReplace() {
		p.Replace = append(p.Replace, pathOf(path))
	}
	p.Identity, err = t.decodeIdentity(ctx, resp.GetPlannedIdentity())
	if err := cmp.Or(x.err, err); err != nil {
		return p, err
	}
	return p, t.Schema.checkPlan(prior.Value, config, p.Value, p.Loose)
}

// Apply may return an object along with an error: what the provider got done. A result that is not
// as planned is such an error.
func (t Type) Apply(ctx context.Context, prior cty.Value, planned Object, config cty.Value) (Object, Warnings, error) {
	identity, err := t.encodeIdentity(ctx, planned.Identity)
	if err != nil {
		return Object{Value: cty.NullVal(t.Schema.Type())}, nil, err
	}
	var resp pb.ApplyResourceChange_Response
	x := t.codec()
	warnings := x.send(ctx, t.Client, "ApplyResourceChange", &pb.ApplyResourceChange_Request{
		TypeName: t.Name, PriorState: x.encode(prior), Config: x.encode(config),
		PlannedState: x.encode(planned.Value), PlannedPrivate: planned.Private, PlannedIdentity: identity,
	}, &resp)
	value := t.Schema.Storable(x.decode(resp.GetNewState()))
	made := Object{Value: cty.UnknownAsNull(value), Private: resp.GetPrivate()}
	made.Identity, err = t.decodeIdentity(ctx, resp.GetNewIdentity())
	if err := cmp.Or(x.err, err); err != nil {
		return made, warnings, err
	}
	return made, warnings, t.Schema.checkResult(planned.Value, value, resp.GetLegacyTypeSystem())
}

// ReadData validates and reads a data source.
func (t Type) ReadData(ctx context.Context, config cty.Value) (cty.Value, Warnings, error) {
	var resp pb.ReadDataSource_Response
	x := t.codec()
	encoded := x.encode(config)
	validate := &pb.ValidateDataResourceConfig_Request{TypeName: t.Name, Config: encoded}
	warnings := x.send(ctx, t.Client, "ValidateDataResourceConfig", validate, &pb.ValidateDataResourceConfig_Response{})
	read := &pb.ReadDataSource_Request{TypeName: t.Name, Config: encoded, ClientCapabilities: capabilities()}
	more := x.send(ctx, t.Client, "ReadDataSource", read, &resp)
	v := cty.UnknownAsNull(x.decode(resp.GetState()))
	return v, append(warnings, more...), x.err
}

// A Lease is an open ephemeral resource. RenewAt is zero if it needs no renewal.
type Lease struct {
	Object
	RenewAt time.Time
}

// Open validates and opens an ephemeral resource.
func (t Type) Open(ctx context.Context, config cty.Value) (Lease, Warnings, error) {
	var resp pb.OpenEphemeralResource_Response
	x := t.codec()
	encoded := x.encode(config)
	validate := &pb.ValidateEphemeralResourceConfig_Request{TypeName: t.Name, Config: encoded}
	var validated pb.ValidateEphemeralResourceConfig_Response
	warnings := x.send(ctx, t.Client, "ValidateEphemeralResourceConfig", validate, &validated)
	req := &pb.OpenEphemeralResource_Request{TypeName: t.Name, Config: encoded, ClientCapabilities: capabilities()}
	warnings = append(warnings, x.send(ctx, t.Client, "OpenEphemeralResource", req, &resp)...)
	l := Lease{Object: Object{Value: x.decode(resp.GetResult()), Private: resp.GetPrivate()}}
	if resp.GetRenewAt() != nil {
		l.RenewAt = resp.GetRenewAt().AsTime()
	}
	return l, warnings, x.err
}

// Renew extends a lease in place.
func (t Type) Renew(ctx context.Context, l *Lease) error {
	var resp pb.RenewEphemeralResource_Response
	req := &pb.RenewEphemeralResource_Request{TypeName: t.Name, Private: l.Private}
	_, err := t.Client.call(ctx, "RenewEphemeralResource", req, &resp)
	l.RenewAt = time.Time{}
	if resp.GetRenewAt() != nil {
		l.RenewAt = resp.GetRenewAt().AsTime()
	}
	if resp.GetPrivate() != nil {
		l.Private = resp.GetPrivate()
	}
	return err
}

// Close ends a lease.
func (t Type) Close(ctx context.Context, l Lease) error {
	req := &pb.CloseEphemeralResource_Request{TypeName: t.Name, Private: l.Private}
	_, err := t.Client.call(ctx, "CloseEphemeralResource", req, &pb.CloseEphemeralResource_Response{})
	return err
}

// Call runs a function. The provider need not be configured.
func (c *Client) Call(ctx context.Context, name string, f *Function, args []cty.Value) (cty.Value, error) {
	if n := len(f.Parameters); len(args) != n && (!f.Variadic || len(args) < n-1) {
		return cty.NilVal, fmt.Errorf("%s takes %d arguments, not %d", name, n, len(args))
	}
	req, x := &pb.CallFunction_Request{Name: name}, new(codec)
	for i, arg := range args {
		x.typ = f.Parameters[min(i, len(f.Parameters)-1)]
		arg, err := convert.Convert(arg, x.typ)
		if err != nil {
			return cty.NilVal, fmt.Errorf("args[%d]: %w", i, err)
		}
		req.Arguments = append(req.Arguments, x.encode(arg))
	}
	var resp pb.CallFunction_Response
	x.send(ctx, c, "CallFunction", req, &resp)
	if resp.GetError() != nil {
		return cty.NilVal, errors.New(resp.GetError().GetText())
	}
	x.typ = f.Result
	result := x.decode(resp.GetResult())
	return result, x.err
}
