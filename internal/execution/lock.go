package execution

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/durable"
	"github.com/hankloom/hankloom/internal/sys/flock"
)

// Holder is runtime.lock: who has the execution, and where to reach it. The
// lock itself is the kernel's, on the folder, so it ends with its process.
type Holder struct {
	Pid       int        `json:"pid"`
	Host      string     `json:"host"`
	Verb      string     `json:"verb"`
	StartTime event.Time `json:"startTime"`
	// Port is that of the WebSocket.
	Port     int    `json:"port,omitempty"`
	Temporal string `json:"temporalAddress,omitempty"`
	UI       string `json:"uiUrl,omitempty"`
}

// BusyError means that another process has the execution.
type BusyError struct {
	Dir    Dir
	Holder Holder
}

func (e *BusyError) Error() string {
	if e.Holder.Pid == 0 {
		return fmt.Sprintf("the execution in %s is in use by another hankloom process", e.Dir)
	}
	return fmt.Sprintf("the execution in %s is in use by \"hankloom %s\" (process %d on %s, since %s)",
		e.Dir, e.Holder.Verb, e.Holder.Pid, e.Holder.Host, e.Holder.StartTime.Local().Format(time.DateTime))
}

// Lock is the sole right to change an execution.
type Lock struct {
	// Crashed is set when the process that last ran the execution did not stop in order.
	Crashed bool
	// Port is announced with the holder.
	Port int

	dir       Dir
	folder    *os.File
	processes *os.File
	announced bool
}

// Lock takes the execution, and waits until nothing that a dead holder started is alive.
func (d Dir) Lock() (*Lock, error) {
	folder, err := os.Open(string(d))
	if err != nil {
		return nil, err
	}
	// The wait outlasts a reader that is only asking whether anyone is here.
	if err := flock.LockWithin(folder, flock.Exclusive, 300*time.Millisecond); err != nil {
		folder.Close()
		if errors.Is(err, flock.ErrBusy) {
			return nil, &BusyError{Dir: d, Holder: d.readHolder()}
		}
		return nil, fmt.Errorf("lock %s: %w", d, err)
	}
	if old, err := os.Open(d.processesPath()); err == nil {
		defer old.Close()
		if err := flock.LockWithin(old, flock.Exclusive, 20*time.Second); err != nil {
			folder.Close()
			return nil, fmt.Errorf("processes of the last run in %s are still being ended; try again in a moment: %w", d, err)
		}
	}
	return &Lock{dir: d, folder: folder, Crashed: d.Crashed()}, nil
}

// Crashed reports, of an execution that nobody holds, whether its last holder died.
func (d Dir) Crashed() bool { return exists(d.holderPath()) }

// Announce tells other processes who holds the execution.
func (l *Lock) Announce(h Holder) error {
	h.Pid = os.Getpid()
	h.Port = l.Port
	h.StartTime = event.Now()
	h.Host, _ = os.Hostname()
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	l.announced = true
	return durable.WriteFile(l.dir.holderPath(), append(data, '\n'), 0o644)
}

// Processes returns a locked file for the supervisors of child processes to hold open.
func (l *Lock) Processes() (*os.File, error) {
	if l.processes != nil {
		return l.processes, nil
	}
	f, err := os.OpenFile(l.dir.processesPath(), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	if err := flock.LockWithin(f, flock.Exclusive, time.Second); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	l.processes = f
	return f, nil
}

// Release gives the execution up.
func (l *Lock) Release() error {
	var errs []error
	if l.announced {
		errs = append(errs, os.RemoveAll(l.dir.holderPath()))
	}
	if l.processes != nil {
		errs = append(errs, l.processes.Close())
	}
	errs = append(errs, l.folder.Close())
	return errors.Join(errs...)
}

// Holder returns who has the execution now, if anyone does.
func (d Dir) Holder() (Holder, bool) {
	folder, err := os.Open(string(d))
	if err != nil {
		return Holder{}, false
	}
	defer folder.Close()
	if err := flock.LockWithin(folder, flock.Shared, 0); !errors.Is(err, flock.ErrBusy) {
		return Holder{}, false
	}
	return d.readHolder(), true
}

// readHolder returns the zero Holder when the holder has not announced itself yet.
func (d Dir) readHolder() Holder {
	var h Holder
	data, err := os.ReadFile(d.holderPath())
	if err != nil {
		return Holder{}
	}
	if err := json.Unmarshal(data, &h); err != nil {
		return Holder{}
	}
	return h
}

// Choosing keeps other processes from choosing an execution for the same hank,
// until the function that it returns is called. It locks the hank's own file, so
// that nothing is created; where that cannot be had, the caller goes on without.
func Choosing(hankPath string) (done func()) {
	f, err := os.OpenFile(hankPath, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return func() {}
	}
	_ = flock.LockWithin(f, flock.Exclusive, 10*time.Second)
	return func() { f.Close() }
}

func (d Dir) holderPath() string    { return filepath.Join(d.State(), "runtime.lock") }
func (d Dir) processesPath() string { return filepath.Join(d.State(), "processes.lock") }
