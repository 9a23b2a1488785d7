package proc

import (
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// For each command the owner passes four files over the control socket: the
// command's own socket and its three standard streams. On the command's socket
// it sends a request, and the supervisor answers with a started and later an Exit.
// A stop asks the supervisor to end the command's tree and then close that socket.
const filesPerCommand = 4

type request struct {
	Path   string
	Args   []string
	Dir    string
	Env    []string
	Secret string
	Tag    tag
}

type started struct {
	PID   int
	Errno syscall.Errno
}

type stop bool

// A tag is inherited by all that a command starts, and so tells whose an orphan
// is. Its high bits are random and name the supervisor; the low ones count commands.
type tag uint64

const commandBits = 24

func (t tag) supervisor() tag { return t >> commandBits }

func socketPair() (ours, theirs *os.File, err error) {
	// macOS cannot set close-on-exec atomically, and a leaked end would hide a death.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("make a socket pair: %w", err)
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

func sendFiles(socket *os.File, files ...*os.File) error {
	fds := make([]int, len(files))
	for i, file := range files {
		fds[i] = int(file.Fd()) // Fd also makes it blocking, as programs expect
	}
	return withFD(socket, func(fd int) error {
		return unix.Sendmsg(fd, []byte{0}, unix.UnixRights(fds...), nil, 0)
	})
}

// receiveFiles must not run beside a fork, which would inherit the files.
func receiveFiles(socket int) ([]int, error) {
	control := make([]byte, unix.CmsgSpace(4*filesPerCommand))
	n, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, 0)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || n == 0 || len(messages) != 1 {
		return nil, io.EOF
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != filesPerCommand {
		return nil, io.ErrUnexpectedEOF
	}
	for _, fd := range fds {
		unix.CloseOnExec(fd)
	}
	return fds, nil
}

// withFD keeps the file open while fn runs, and repeats fn after an interruption.
func withFD(file *os.File, fn func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var result error = unix.EINTR
	err = raw.Control(func(fd uintptr) {
		for result == unix.EINTR { //nolint:errorlint // system calls do not wrap
			result = fn(int(fd))
		}
	})
	if err != nil {
		return err
	}
	return result
}
