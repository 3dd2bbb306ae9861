package engine_test

import (
	"encoding/json"
	"fmt"
	"net"
	"path"
	"sync"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/uapi/uapi/pravo/plugin"
)

// thingType is that of the stub's one resource. A change of name replaces it, and password is write-only.
var thingType = cty.Object(map[string]cty.Type{
	"name": cty.String, "value": cty.String, "password": cty.String, "id": cty.String,
	"limits": cty.Object(map[string]cty.Type{"rate": cty.String}),
})

// An exchange is a read, a plan or an apply. The stub fills in the answer of a well-behaved provider,
// and a test's hook may change it.
type exchange struct {
	// verb is read, create, update or delete, or one of the last three after "plan ".
	verb          string
	prior, config cty.Value

	value   cty.Value
	private string
	// identity is the one attribute of the resource's identity, or "" for none.
	identity string
	replace  []string
	legacy   bool
	fault    string
}

// A stub is a provider in the test's own process. It is written on the bare protocol, so it can break the rules.
// It reads and writes the messages as JSON: no provider SDK can be linked beside package plugin, as both
// register the same messages.
type stub struct {
	hook func(*exchange)
	// identityVersion also names the identity's attribute: key0, key1 and so on.
	identityVersion int64

	mu sync.Mutex
	// calls are such as "delete a".
	calls []string
}

// A request has the fields of all that the stub reads.
type request struct {
	ID                                                               string
	Version                                                          int64 `json:",string"`
	RawIdentity                                                      struct{ JSON []byte }
	Config, CurrentState, PriorState, ProposedNewState, PlannedState wireValue
	Private, PriorPrivate, PlannedPrivate                            []byte
	CurrentIdentity, PriorIdentity, PlannedIdentity                  *wireIdentity
}

type (
	message   = map[string]any
	wireValue struct {
		Msgpack []byte `json:"msgpack"`
	}
	wireIdentity struct {
		Data wireValue `json:"identityData"`
	}
)

func (s *stub) serve(t *testing.T) *plugin.Provider {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := grpc.NewServer(grpc.UnknownServiceHandler(s.handle))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	provider := &plugin.Provider{Source: "example.org/acme/stub", Version: "1.0.0"}
	provider.Attach, provider.Protocol = listener.Addr(), 6
	client, err := provider.Start(t.Context())
	must(t, err)
	defer client.Close()
	provider.Schemas, err = client.Schemas(t.Context())
	must(t, err)
	return provider
}

func newMessage(name string) proto.Message {
	fullName := protoreflect.FullName("tfplugin6." + name)
	return surely(protoregistry.GlobalTypes.FindMessageByName(fullName)).New().Interface()
}

func (s *stub) handle(_ any, stream grpc.ServerStream) error {
	fullName, _ := grpc.MethodFromServerStream(stream)
	method := path.Base(fullName)
	in, out := newMessage(method+".Request"), newMessage(method+".Response")
	if err := stream.RecvMsg(in); err != nil {
		return err
	}
	var req request
	if err := json.Unmarshal(surely(protojson.Marshal(in)), &req); err != nil {
		return err
	}
	if err := protojson.Unmarshal(surely(json.Marshal(s.respond(method, req))), out); err != nil {
		return err
	}
	return stream.SendMsg(out)
}

func (s *stub) respond(method string, req request) message {
	switch method {
	case "GetProviderSchema":
		return message{
			"serverCapabilities": message{"planDestroy": true, "getProviderSchemaOptional": true},
			"resourceSchemas":    message{"stub_thing": message{"block": message{"attributes": thingAttributes()}}},
		}
	case "GetResourceIdentitySchemas":
		key := message{"name": identityKey(s.identityVersion), "type": []byte(`"string"`)}
		schema := message{"version": s.identityVersion, "identityAttributes": []message{key}}
		return message{"identitySchemas": message{"stub_thing": schema}}
	case "UpgradeResourceIdentity":
		old := surely(ctyjson.Unmarshal(req.RawIdentity.JSON, identityType(req.Version)))
		key := old.GetAttr(identityKey(req.Version)).AsString()
		return message{"upgradedIdentity": s.encodeIdentity("upgraded " + key)}
	case "ImportResourceState":
		found := message{"state": encode(thing(req.ID)), "identity": s.encodeIdentity("imported")}
		return message{"importedResources": []message{found}}
	case "ReadResource":
		return s.read(req)
	case "PlanResourceChange":
		return s.plan(req)
	case "ApplyResourceChange":
		return s.apply(req)
	default:
		return message{}
	}
}

func thingAttributes() []message {
	text := []byte(`"string"`)
	limits := message{"nesting": "SINGLE", "attributes": []message{{"name": "rate", "type": text, "optional": true}}}
	return []message{
		{"name": "name", "type": text, "required": true},
		{"name": "value", "type": text, "optional": true},
		{"name": "password", "type": text, "optional": true, "writeOnly": true},
		{"name": "id", "type": text, "computed": true},
		{"name": "limits", "nestedType": limits, "optional": true, "computed": true},
	}
}

func (s *stub) read(req request) message {
	x := &exchange{
		verb: "read", prior: decode(req.CurrentState), value: decode(req.CurrentState),
		private: string(req.Private), identity: s.decodeIdentity(req.CurrentIdentity),
	}
	s.answer(x)
	identity := s.encodeIdentity(x.identity)
	return message{"newState": encode(x.value), "private": []byte(x.private), "newIdentity": identity}
}

func (s *stub) plan(req request) message {
	x := &exchange{
		prior: decode(req.PriorState), config: decode(req.Config), value: decode(req.ProposedNewState),
		private: string(req.PriorPrivate), identity: s.decodeIdentity(req.PriorIdentity), replace: []string{"name"},
	}
	x.verb = "plan " + x.change()
	if x.prior.IsNull() {
		x.set("id", cty.UnknownVal(cty.String))
	}
	s.answer(x)
	var paths []message
	for _, name := range x.replace {
		paths = append(paths, message{"steps": []message{{"attributeName": name}}})
	}
	return message{
		"plannedState":     encode(x.value),
		"plannedPrivate":   []byte(x.private),
		"plannedIdentity":  s.encodeIdentity(x.identity),
		"requiresReplace":  paths,
		"legacyTypeSystem": x.legacy,
		"diagnostics":      x.diagnostics(),
	}
}

func (s *stub) apply(req request) message {
	x := &exchange{
		prior: decode(req.PriorState), config: decode(req.Config), value: decode(req.PlannedState),
		private: string(req.PlannedPrivate), identity: s.decodeIdentity(req.PlannedIdentity),
	}
	x.verb = x.change()
	if x.prior.IsNull() {
		x.set("id", cty.StringVal("id-"+x.name()))
	}
	s.answer(x)
	return message{
		"newState": encode(x.value), "private": []byte(x.private), "newIdentity": s.encodeIdentity(x.identity),
		"legacyTypeSystem": x.legacy, "diagnostics": x.diagnostics(),
	}
}

func (s *stub) answer(x *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, x.verb+" "+x.name())
	if s.hook != nil {
		s.hook(x)
	}
}

func (x *exchange) change() string {
	switch {
	case x.prior.IsNull():
		return "create"
	case x.config.IsNull():
		return "delete"
	default:
		return "update"
	}
}

func (x *exchange) name() string {
	if x.prior.IsNull() {
		return x.config.GetAttr("name").AsString()
	}
	return x.prior.GetAttr("name").AsString()
}

func (x *exchange) set(name string, value cty.Value) { x.value = with(x.value, name, value) }

func (x *exchange) diagnostics() []message {
	if x.fault == "" {
		return nil
	}
	return []message{{"severity": "ERROR", "summary": x.fault}}
}

func identityKey(version int64) string { return fmt.Sprint("key", version) }

func identityType(version int64) cty.Type {
	return cty.Object(map[string]cty.Type{identityKey(version): cty.String})
}

func (s *stub) encodeIdentity(key string) *wireIdentity {
	if key == "" {
		return nil
	}
	value := cty.ObjectVal(map[string]cty.Value{identityKey(s.identityVersion): cty.StringVal(key)})
	return &wireIdentity{wireValue{surely(msgpack.Marshal(value, value.Type()))}}
}

func (s *stub) decodeIdentity(from *wireIdentity) string {
	if from == nil {
		return ""
	}
	value := surely(msgpack.Unmarshal(from.Data.Msgpack, identityType(s.identityVersion)))
	return value.GetAttr(identityKey(s.identityVersion)).AsString()
}

func encode(v cty.Value) wireValue { return wireValue{surely(msgpack.Marshal(v, thingType))} }

func decode(from wireValue) cty.Value { return surely(msgpack.Unmarshal(from.Msgpack, thingType)) }

// surely is for what fails only if the test itself is wrong.
func surely[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
