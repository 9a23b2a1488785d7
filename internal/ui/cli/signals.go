package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// interruptible returns a context that the first signal ends, with the exit
// status as its cause. A second signal exits at once, which is safe: it is a
// crash like any other.
func interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A reader of our output that goes away must not take the run with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	status := func(s os.Signal) exit { return exit(128 + int(s.(syscall.Signal))) }
	go func() {
		cancel(status(<-signals))
		os.Exit(int(status(<-signals)))
	}()
	return ctx, func() { cancel(nil) }
}
