// Package plugin is a client of Terraform's provider protocol, versions 5 and 6.
//
// It runs providers and translates their calls. It knows nothing of CUE, plans or state.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	goplugin "github.com/hashicorp/go-plugin"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/uapi/uapi/pravo/plugin/internal/tfplugin6"
)

// A Client is one running provider. It is safe for concurrent use.
type Client struct {
	source   string
	process  *goplugin.Client
	conn     *grpc.ClientConn
	protocol int
	attached bool // the process is not ours to end
	stderr   *panicLog

	identityMu sync.Mutex
	// Nil until they are needed. A pointer, because Client was released as a comparable type.
	identities *map[string]*identitySchema
}

// methodsIn5 are the names that differ. The messages are the same on the wire.
var methodsIn5 = map[string]string{
	"GetProviderSchema":          "GetSchema",
	"ValidateProviderConfig":     "PrepareProviderConfig",
	"ConfigureProvider":          "Configure",
	"StopProvider":               "Stop",
	"ValidateResourceConfig":     "ValidateResourceTypeConfig",
	"ValidateDataResourceConfig": "ValidateDataSourceConfig",
}

// ErrNoAnswer means that a call may or may not have taken effect.
var ErrNoAnswer = errors.New("did not answer")

// Warnings are those of a call that succeeded.
type Warnings []string

// call returns the answer's error diagnostics as one error.
func (c *Client) call(ctx context.Context, method string, req, resp proto.Message) (warnings Warnings, err error) {
	if old, renamed := methodsIn5[method]; renamed && c.protocol == 5 {
		method = old
	}
	if err := c.conn.Invoke(ctx, fmt.Sprintf("/tfplugin%d.Provider/%s", c.protocol, method), req, resp); err != nil {
		return nil, fmt.Errorf("provider %s %w to %s: %w%s", c.source, ErrNoAnswer, method, err, c.lastWords())
	}
	diagnosed, ok := resp.(interface{ GetDiagnostics() []*pb.Diagnostic })
	if !ok {
		return nil, nil
	}
	for _, d := range diagnosed.GetDiagnostics() {
		text := strings.TrimSuffix(d.GetSummary()+": "+d.GetDetail(), ": ")
		if at := PathString(pathOf(d.GetAttribute())); at != "" && !strings.Contains(text, at) {
			text = at + ": " + text
		}
		if d.GetSeverity() == pb.Diagnostic_WARNING {
			warnings = append(warnings, text)
		} else {
			err = errors.Join(err, errors.New(text))
		}
	}
	return warnings, err
}

func pathOf(from *pb.AttributePath) (path cty.Path) {
	for _, step := range from.GetSteps() {
		switch s := step.GetSelector().(type) {
		case *pb.AttributePath_Step_AttributeName:
			path = path.GetAttr(s.AttributeName)
		case *pb.AttributePath_Step_ElementKeyString:
			path = path.IndexString(s.ElementKeyString)
		case *pb.AttributePath_Step_ElementKeyInt:
			path = path.Index(cty.NumberIntVal(s.ElementKeyInt))
		}
	}
	return path
}

// PathString spells a path as CUE does. It ends before an element of a set, whose key is its value.
func PathString(path cty.Path) string {
	var text strings.Builder
	for _, step := range path {
		index, _ := step.(cty.IndexStep)
		switch attr, isAttr := step.(cty.GetAttrStep); {
		case isAttr:
			text.WriteString("." + attr.Name)
		case index.Key.Type() == cty.Number && index.Key.IsKnown():
			fmt.Fprintf(&text, "[%s]", index.Key.AsBigFloat().Text('f', 0))
		case index.Key.Type() == cty.String && index.Key.IsKnown():
			fmt.Fprintf(&text, "[%q]", index.Key.AsString())
		default:
			return strings.TrimPrefix(text.String(), ".")
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// A codec converts the values of one call, and keeps the first failure.
type codec struct {
	typ cty.Type
	err error
}

func (c *codec) encode(v cty.Value) *pb.DynamicValue {
	data, err := msgpack.Marshal(v, c.typ)
	if err != nil && c.err == nil {
		c.err = fmt.Errorf("a value does not fit the provider's schema: %w", err)
	}
	return &pb.DynamicValue{Msgpack: data}
}

func (c *codec) decode(from *pb.DynamicValue) cty.Value {
	v, err := cty.NullVal(c.typ), error(nil)
	if len(from.GetMsgpack()) > 0 {
		v, err = msgpack.Unmarshal(from.GetMsgpack(), c.typ)
	} else if len(from.GetJson()) > 0 {
		v, err = ctyjson.Unmarshal(from.GetJson(), c.typ)
	}
	if err != nil {
		c.err = errors.Join(c.err, fmt.Errorf("the provider's answer does not fit its schema; run pravo init: %w", err))
		return cty.NullVal(c.typ)
	}
	return v
}

// send is call, unless encoding the request has failed.
func (c *codec) send(ctx context.Context, to *Client, method string, req, resp proto.Message) (warnings Warnings) {
	if c.err == nil {
		warnings, c.err = to.call(ctx, method, req, resp)
	}
	return warnings
}
