package plugin

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

const (
	maxMessage = 256 << 20
	startWait  = time.Minute
)

var handshake = goplugin.HandshakeConfig{
	MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
	MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
}

// quiet keeps the SDKs from writing a dozen lines of trace for every call.
var quiet = []string{
	"TF_LOG_SDK=off",
	"TF_LOG_SDK_PROTO=off",
	"TF_LOG_SDK_FRAMEWORK=off",
	"TF_LOG_SDK_HELPER_SCHEMA=off",
	"TF_LOG_PROVIDER=off",
}

// A Provider is one that is installed, or running already.
type Provider struct {
	// Source is HOST/NAMESPACE/TYPE.
	Source, Version string
	Schemas         *Schemas

	// Path is the program, and Dir and Env what it runs with.
	Path, Dir string
	Env       []string
	// Attach, unless nil, is where it listens already, and Protocol what it speaks there, if known.
	Attach   net.Addr
	Protocol int
}

// connector hands go-plugin's connection through.
type connector struct {
	goplugin.NetRPCUnsupportedPlugin
}

func (connector) GRPCServer(*goplugin.GRPCBroker, *grpc.Server) error { return nil }

func (connector) GRPCClient(_ context.Context, _ *goplugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}

// Start runs the provider. Close the client when done.
func (p *Provider) Start(ctx context.Context) (c *Client, err error) {
	c = &Client{source: p.Source, protocol: p.Protocol, attached: p.Attach != nil, stderr: new(panicLog)}
	limits := grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage), grpc.MaxCallSendMsgSize(maxMessage))
	if c.attached {
		err = c.attach(ctx, p.Attach, limits)
	} else {
		err = c.launch(p, limits)
	}
	if err == nil && p.Schemas != nil && !p.Schemas.Unprompted {
		_, err = c.Schemas(ctx)
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("provider %s does not start: %w", p.Source, err)
	}
	return c, nil
}

func (c *Client) attach(ctx context.Context, addr net.Addr, limits grpc.DialOption) error {
	dialer := grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, addr.Network(), addr.String())
	})
	plaintext := grpc.WithTransportCredentials(insecure.NewCredentials())
	conn, err := grpc.NewClient("passthrough:///provider", limits, plaintext, dialer)
	if err != nil {
		return err
	}
	c.conn = conn
	if c.protocol == 0 {
		c.protocol = spokenProtocol(ctx, conn)
	}
	return nil
}

// spokenProtocol tries the newer one, as an address alone does not say which is spoken there.
func spokenProtocol(ctx context.Context, conn *grpc.ClientConn) int {
	err := conn.Invoke(ctx, "/tfplugin6.Provider/GetProviderSchema", &emptypb.Empty{}, &emptypb.Empty{})
	if status.Code(err) == codes.Unimplemented {
		return 5
	}
	return 6
}

func (c *Client) launch(p *Provider, limits grpc.DialOption) error {
	cmd := exec.Command(p.Path)
	cmd.Dir = p.Dir
	cmd.Env = slices.Concat(quiet, p.Env)
	cmd.SysProcAttr = childAttributes()
	plugins := goplugin.PluginSet{"provider": connector{}}
	c.process = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig:  handshake,
		VersionedPlugins: map[int]goplugin.PluginSet{5: plugins, 6: plugins},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		Cmd:              cmd,
		SkipHostEnv:      true,
		AutoMTLS:         true,
		StartTimeout:     startWait,
		GRPCDialOptions:  []grpc.DialOption{limits},
		Logger:           hclog.NewNullLogger(),
		Stderr:           c.stderr,
	})
	protocol, err := c.process.Client()
	if err != nil {
		return fmt.Errorf("%w%s", err, c.lastWords())
	}
	conn, err := protocol.Dispense("provider")
	c.conn, _ = conn.(*grpc.ClientConn)
	c.protocol = c.process.NegotiatedVersion()
	return err
}

// Close ends the process, by force if it will not go.
func (c *Client) Close() {
	if c.process != nil {
		c.process.Kill()
	} else if c.conn != nil {
		c.conn.Close()
	}
}

// lastWords is the panic of a provider that has crashed.
func (c *Client) lastWords() string {
	for i := 0; i < 50 && c.process != nil && !c.process.Exited(); i++ {
		time.Sleep(10 * time.Millisecond)
	}
	if c.process == nil || !c.process.Exited() {
		return ""
	}
	c.stderr.mu.Lock()
	defer c.stderr.mu.Unlock()
	return string(bytes.TrimRight(append([]byte("\nThe provider has crashed.\n"), c.stderr.text...), "\n"))
}

// A panicLog keeps the start of a Go panic. The rest of standard error may hold values.
type panicLog struct {
	mu   sync.Mutex
	text []byte
}

func (l *panicLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	begins := bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: "))
	if (begins || l.text != nil) && len(l.text) < 2000 {
		l.text = append(l.text, line...)
	}
	return len(line), nil
}
