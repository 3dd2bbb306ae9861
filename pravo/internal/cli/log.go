package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"
)

// levelTrace is that of -vv.
const levelTrace = slog.LevelDebug - 4

// A lineHandler writes "+0.012s debug MESSAGE key=value".
type lineHandler struct {
	out   io.Writer
	level slog.Level
	began time.Time
	attrs []slog.Attr
}

func newLog(out io.Writer, verbosity int) *slog.Logger {
	return slog.New(lineHandler{out: out, level: slog.LevelInfo - slog.Level(4*verbosity), began: time.Now()})
}

func (h lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }
func (h lineHandler) WithGroup(string) slog.Handler                    { return h }

func (h lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

func (h lineHandler) Handle(_ context.Context, r slog.Record) error {
	level := strings.ToLower(r.Level.String())
	if r.Level <= levelTrace {
		level = "trace"
	}
	line := fmt.Appendf(nil, "+%.3fs %s %s", r.Time.Sub(h.began).Seconds(), level, r.Message)
	r.AddAttrs(h.attrs...)
	r.Attrs(func(a slog.Attr) bool {
		value := a.Value.String()
		quoted := strconv.Quote(value)
		escaped := quoted != `"`+value+`"`
		if escaped || value == "" || strings.Contains(value, " ") {
			value = quoted
		}
		line = fmt.Appendf(line, " %s=%s", a.Key, value)
		return true
	})
	_, err := h.out.Write(append(line, '\n'))
	return err
}
