package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"regexp"

	"go.temporal.io/server/common/log/tag"
)

// unwritable matches SQLite's words for faults that the server would retry in silence for ever.
var unwritable = regexp.MustCompile(`database or disk is full|disk I/O error|disk image is malformed|readonly database`)

// logger passes the server's warnings and errors on.
type logger struct {
	log     *slog.Logger
	onFault func(error)
}

func (logger) Debug(string, ...tag.Tag)             {}
func (logger) Info(string, ...tag.Tag)              {}
func (l logger) Warn(msg string, tags ...tag.Tag)   { l.write(slog.LevelWarn, msg, tags) }
func (l logger) Error(msg string, tags ...tag.Tag)  { l.write(slog.LevelError, msg, tags) }
func (l logger) DPanic(msg string, tags ...tag.Tag) { l.write(slog.LevelError, msg, tags) }
func (l logger) Panic(msg string, tags ...tag.Tag)  { l.Fatal(msg, tags...) }

// Fatal must not return. To the execution it is a crash like any other.
func (l logger) Fatal(msg string, tags ...tag.Tag) {
	attrs := l.write(slog.LevelError, msg, tags)
	fmt.Fprintf(os.Stderr, "hankloom: the Temporal server stopped: %s %v\nRun the same command again to go on.\n", msg, attrs)
	os.Exit(1)
}

func (l logger) write(level slog.Level, msg string, tags []tag.Tag) []slog.Attr {
	attrs := make([]slog.Attr, len(tags))
	for i, t := range tags {
		attrs[i] = slog.String(t.Key(), fmt.Sprint(t.Value()))
		if fault := unwritable.FindString(attrs[i].Value.String()); fault != "" {
			l.onFault(fmt.Errorf("the Temporal database cannot be written: %s", fault))
		}
	}
	l.log.LogAttrs(context.Background(), level, msg, attrs...)
	return attrs
}
