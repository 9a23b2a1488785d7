package activities

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/sys/proc"
)

var errTimedOut = errors.New("timed out")

// mishap is why an item of a rig or a gate did not succeed.
type mishap struct {
	kind string // as rig.setup.failed spells it
	code int
	what string // completes a sentence that starts with the item
}

// runCommand runs one of the hank's commands, with all its output going to log and
// to stdout and stderr. It returns an error only when the command got no verdict.
func (t *task) runCommand(ctx context.Context, c hank.Command, dir string, log *os.File, stdout, stderr io.Writer) (*mishap, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return &mishap{kind: "other", what: "could not start, because " + dir + " is not a folder"}, nil
	}
	out := &output{log: log, tail: proc.NewTail(16 << 10)}
	_, out.err = fmt.Fprintf(log, "$ %s\n", c.Run)

	command := proc.Shell(c.Run)
	command.Dir, command.Env = dir, t.env().ForCommand()
	command.Stdout, command.Stderr = io.MultiWriter(out, stdout), io.MultiWriter(out, stderr)
	limited, cancel := context.WithTimeoutCause(ctx, seconds(c.TimeoutSeconds), errTimedOut)
	defer cancel()
	exit, err := t.Commands.Run(limited, command)

	var m mishap
	switch {
	case out.err != nil:
		return nil, out.err
	case errors.Is(err, errTimedOut):
		m = mishap{"timeout", -1, fmt.Sprintf("did not end within its timeoutSeconds of %g", c.TimeoutSeconds)}
	case err != nil:
		return nil, err
	case exit.Signal != "":
		m = mishap{"command_failed", exit.Code, "was ended by " + exit.Signal}
	case exit.Code != 0:
		m = mishap{"command_failed", exit.Code, fmt.Sprintf("exited with status %d", exit.Code)}
	default:
		return nil, nil
	}
	if !t.Meta.Pooled() {
		m.what += ". Its output is in " + log.Name()
	} else {
		m.what += fmt.Sprintf(". Its output is shown by \"hankloom logs %s %s\"", t.Meta.ID, t.At)
	}
	// Secrets go before the tail is cut, so that the cut cannot leave half of one.
	if lines := strings.Split(strings.TrimSpace(t.conceal(out.tail.String())), "\n"); lines[0] != "" {
		m.what += ", and ends:\n" + strings.Join(lines[max(0, len(lines)-15):], "\n")
	}
	return &m, nil
}

// output takes both streams of a command. It keeps a write error to itself,
// so that a full disk is reported as that and not as a failed command.
type output struct {
	log  *os.File
	tail *proc.Tail

	mu  sync.Mutex
	err error
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		_, o.err = o.log.Write(p)
	}
	return o.tail.Write(p)
}

// seconds converts a limit, and keeps an absurd one from overflowing.
func seconds(s float64) time.Duration {
	return time.Duration(min(s, 1e9) * float64(time.Second))
}
