package proc

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

var errClosed = errors.New("the command's process group was closed")

// Group owns commands and all that they leave in the background. It is safe
// for concurrent use.
type Group struct {
	runner Runner

	mu     sync.Mutex
	link   *link
	closed bool
}

// Close ends every process of the group and waits until they are gone.
func (g *Group) Close() error {
	g.mu.Lock()
	g.closed = true
	l := g.link
	g.mu.Unlock()
	if l == nil {
		return nil
	}
	// This fails only when the supervisor is gone already.
	_ = withFD(l.control, func(fd int) error { return unix.Shutdown(fd, unix.SHUT_RDWR) })
	<-l.done
	return l.survivors
}

// Run returns when the command's own process has exited and its output is
// delivered. What it left in the background lives until Close, and what that
// writes is dropped. A non-zero exit is not an error.
//
// When ctx ends first, Run ends all that this command started and returns the
// context's cause.
func (g *Group) Run(ctx context.Context, cmd Command) (Exit, error) {
	killed := Exit{Code: -1}
	if ctx.Err() != nil {
		return killed, context.Cause(ctx)
	}
	streams, err := openStreams(cmd)
	if err != nil {
		return killed, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	job, err := g.start(cmd, streams)
	if err != nil {
		streams.abandon()
		return killed, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	defer job.socket.Close()
	if cmd.OnStart != nil {
		cmd.OnStart(job.pid)
	}
	streams.start()
	exit, err := job.wait(ctx)
	if streamErr := streams.finish(); err == nil {
		err = streamErr
	}
	return exit, err
}

// job is the owner's side of one command.
type job struct {
	group  *Group
	link   *link
	socket *os.File
	out    *gob.Encoder
	in     *gob.Decoder
	pid    int
}

func (g *Group) start(cmd Command, s *streams) (*job, error) {
	req, err := cmd.request()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	l, err := g.send(theirs, s.childIn, s.stdout.child, s.stderr.child)
	theirs.Close()
	if err != nil {
		ours.Close()
		return nil, err
	}
	j := &job{group: g, link: l, socket: ours, out: gob.NewEncoder(ours), in: gob.NewDecoder(ours)}
	req.Tag = l.nextTag()
	var reply started
	if j.out.Encode(req) != nil || j.in.Decode(&reply) != nil {
		ours.Close()
		return nil, j.lost()
	}
	if reply.Errno != 0 {
		ours.Close()
		return nil, explain(reply.Errno)
	}
	j.pid = reply.PID
	return j, nil
}

func (j *job) wait(ctx context.Context) (Exit, error) {
	withdraw := context.AfterFunc(ctx, func() {
		_ = j.out.Encode(stop(true)) // a dead supervisor shows in the reads below
	})
	exit := Exit{}
	err := j.in.Decode(&exit)
	stopping := !withdraw()
	if err != nil {
		exit, err = Exit{Code: -1}, j.lost()
		// Where there are no tags, this is all that can be found without the supervisor.
		_ = newTree(func(p process) bool { return p.session == j.pid }).end(closeGrace)
	}
	if stopping {
		_ = j.in.Decode(new(Exit)) // returns when the supervisor hangs up
		return exit, context.Cause(ctx)
	}
	return exit, err
}

// lost explains why the supervisor stopped answering.
func (j *job) lost() error {
	<-j.link.done
	j.group.mu.Lock()
	defer j.group.mu.Unlock()
	if j.group.closed {
		return errClosed
	}
	return fmt.Errorf("the process supervisor ended unexpectedly (%s), and the command was stopped", j.link.state)
}

// send hands a command's files to the supervisor, starting one if there is none.
func (g *Group) send(files ...*os.File) (*link, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil, errClosed
	}
	if g.link != nil {
		err := sendFiles(g.link.control, files...)
		if err == nil {
			return g.link, nil
		}
		var errno syscall.Errno
		if errors.As(err, &errno) && errno != unix.EPIPE && errno != unix.ECONNRESET && errno != unix.ENOTCONN {
			return nil, fmt.Errorf("reach the process supervisor: %w", err)
		}
		<-g.link.done
	}
	l, err := startSupervisor(g.runner.Lock)
	if err != nil {
		return nil, fmt.Errorf("start the process supervisor: %w", err)
	}
	g.link = l
	if err := sendFiles(l.control, files...); err != nil {
		return nil, fmt.Errorf("reach the process supervisor: %w", err)
	}
	return l, nil
}

// link is the owner's side of one supervisor.
type link struct {
	control  *os.File
	firstTag tag
	commands atomic.Uint64

	done      chan struct{} // closed when the supervisor and its processes are gone
	state     *os.ProcessState
	survivors error
}

func startSupervisor(hold *os.File) (*link, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	if hold == nil {
		hold = null
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	supervisor, err := os.StartProcess(self, []string{supervisorName}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{supervisorVariable + "=1"},
		Files: []*os.File{null, null, null, controlFD: theirs, lockFD: hold},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		ours.Close()
		return nil, err
	}
	l := &link{control: ours, firstTag: 1<<62 | rand.N[tag](1<<62), done: make(chan struct{})}
	go l.watch(supervisor)
	return l, nil
}

func (l *link) nextTag() tag {
	return l.firstTag.supervisor()<<commandBits | tag(l.commands.Add(1)%(1<<commandBits))
}

func (l *link) watch(supervisor *os.Process) {
	defer close(l.done)
	defer l.control.Close()
	var err error
	l.state, err = supervisor.Wait()
	switch {
	case err == nil && l.state.Success():
	case err == nil && l.state.ExitCode() == exitSurvivors:
		l.survivors = errSurvivors
	default:
		orphans := newTree(func(p process) bool { return tagOf(p.pid).supervisor() == l.firstTag.supervisor() })
		l.survivors = orphans.end(closeGrace)
	}
}
