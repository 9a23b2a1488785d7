package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"time"

	"golang.org/x/sys/unix"
)

// maxPipe is the most that a pipe can be made to hold without privilege.
const maxPipe = 1 << 20

// streams connects a command's standard streams to its reader and writers.
type streams struct {
	source         io.Reader
	in, childIn    *os.File
	inputErr       chan error
	stdout, stderr *output // the same one when the writer is
}

func openStreams(cmd Command) (*streams, error) {
	s := &streams{source: cmd.Stdin, inputErr: make(chan error, 1), stdout: newOutput(cmd.Stdout)}
	s.stderr = s.stdout
	if !sameWriter(cmd.Stdout, cmd.Stderr) {
		s.stderr = newOutput(cmd.Stderr)
	}
	if err := s.openPipes(); err != nil {
		s.abandon()
		return nil, err
	}
	return s, nil
}

func (s *streams) openPipes() (err error) {
	s.childIn, s.in, err = os.Pipe()
	if err != nil {
		return err
	}
	for _, o := range s.outputs() {
		o.pipe, o.child, err = os.Pipe()
		if err != nil {
			return err
		}
	}
	return nil
}

func sameWriter(a, b io.Writer) bool {
	return (a == nil || reflect.ValueOf(a).Comparable()) && a == b
}

func (s *streams) outputs() []*output {
	if s.stdout == s.stderr {
		return []*output{s.stdout}
	}
	return []*output{s.stdout, s.stderr}
}

// abandon closes the streams of a command that never started.
func (s *streams) abandon() {
	s.in.Close()
	s.childIn.Close()
	for _, o := range s.outputs() {
		o.pipe.Close()
		o.child.Close()
	}
}

func (s *streams) start() {
	s.childIn.Close()
	go s.feed()
	for _, o := range s.outputs() {
		o.child.Close()
		go o.pump()
	}
}

func (s *streams) feed() {
	defer s.in.Close()
	if s.source == nil {
		return
	}
	// A command need not read its input, but must not pass on half of it.
	_, err := io.Copy(s.in, s.source)
	if err != nil && !errors.Is(err, unix.EPIPE) && !errors.Is(err, os.ErrClosed) {
		s.inputErr <- fmt.Errorf("read the command's input: %w", err)
	}
}

// finish delivers what the command wrote before it exited.
func (s *streams) finish() (err error) {
	select {
	case err = <-s.inputErr:
	default:
	}
	s.in.Close()
	for _, o := range s.outputs() {
		_ = o.pipe.SetReadDeadline(time.Now()) // fails once the pump has closed the pipe
		close(o.exited)
	}
	for _, o := range s.outputs() {
		<-o.delivered
		if o.err != nil && err == nil {
			err = fmt.Errorf("write the command's output: %w", o.err)
		}
	}
	return err
}

type output struct {
	to                io.Writer
	pipe, child       *os.File
	exited, delivered chan struct{}
	err               error
}

func newOutput(to io.Writer) *output {
	return &output{to: to, exited: make(chan struct{}), delivered: make(chan struct{})}
}

func (o *output) pump() {
	defer o.pipe.Close()
	buf := make([]byte, 64<<10)
	var err error
	for err == nil {
		var n int
		n, err = o.pipe.Read(buf)
		o.deliver(buf[:n])
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		close(o.delivered)
		return
	}

	// The command has exited, so all that it wrote is in the pipe. A background
	// child may be adding to it, hence the bound.
	<-o.exited
	_ = o.pipe.SetReadDeadline(time.Time{})
	for left := maxPipe; left > 0; {
		var n int
		err := withFD(o.pipe, func(fd int) (err error) {
			n, err = unix.Read(fd, buf)
			return err
		})
		if err != nil || n == 0 {
			break
		}
		o.deliver(buf[:n])
		left -= n
	}
	close(o.delivered)
	_, _ = io.Copy(io.Discard, o.pipe) // spares background children a SIGPIPE
}

// deliver drops everything after the writer's first error, so the command never blocks.
func (o *output) deliver(data []byte) {
	if o.to != nil && o.err == nil && len(data) > 0 {
		_, o.err = o.to.Write(data)
	}
}
