package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"sync/atomic"

	"go.temporal.io/server/common/log/tag"
)

var (
	// unwritable matches SQLite's words for faults that the server would retry in silence for ever.
	unwritable = regexp.MustCompile(`database or disk is full|disk I/O error|disk image is malformed|readonly database`)
	// routine matches messages about a feature that we leave off, and about a request that is safe to repeat.
	routine = regexp.MustCompile(`^HTTP API port has not been set|^Search attribute \S+ already exists`)
	// hangUp matches what the services say as they lose each other during a stop.
	hangUp = regexp.MustCompile(`canceled|connection (refused|reset|is closing)|closing transport|shard closed|invalid state transition|^shard\.contextRequestAcquired$`)
)

// logger passes the server's warnings and errors on, but for those of a healthy server.
type logger struct {
	log      *slog.Logger
	onFault  func(error)
	stopping atomic.Bool
}

func (*logger) Debug(string, ...tag.Tag)             {}
func (*logger) Info(string, ...tag.Tag)              {}
func (l *logger) Warn(msg string, tags ...tag.Tag)   { l.write(slog.LevelWarn, msg, tags) }
func (l *logger) Error(msg string, tags ...tag.Tag)  { l.write(slog.LevelError, msg, tags) }
func (l *logger) DPanic(msg string, tags ...tag.Tag) { l.write(slog.LevelError, msg, tags) }
func (l *logger) Panic(msg string, tags ...tag.Tag)  { l.Fatal(msg, tags...) }

// Fatal must not return. To the execution it is a crash like any other.
func (l *logger) Fatal(msg string, tags ...tag.Tag) {
	attrs := attributes(tags)
	// The exception: a service that is stopped before it begins to serve calls that fatal.
	if l.stopping.Load() && slices.ContainsFunc(attrs, func(a slog.Attr) bool { return a.Value.String() == "grpc: the server has been stopped" }) {
		return
	}
	l.write(slog.LevelError, msg, tags)
	fmt.Fprintf(os.Stderr, "hankloom: the Temporal server stopped: %s %v\nRun the same command again to go on.\n", msg, attrs)
	os.Exit(1)
}

func (l *logger) write(level slog.Level, msg string, tags []tag.Tag) {
	attrs := attributes(tags)
	healthy := routine.MatchString(msg)
	for _, attr := range attrs {
		if fault := unwritable.FindString(attr.Value.String()); fault != "" {
			l.onFault(fmt.Errorf("the Temporal database cannot be written: %s", fault))
		}
		healthy = healthy || l.stopping.Load() && hangUp.MatchString(attr.Value.String())
	}
	if !healthy {
		l.log.LogAttrs(context.Background(), level, msg, attrs...)
	}
}

func attributes(tags []tag.Tag) []slog.Attr {
	attrs := make([]slog.Attr, len(tags))
	for i, t := range tags {
		attrs[i] = slog.String(t.Key(), fmt.Sprint(t.Value()))
	}
	return attrs
}
