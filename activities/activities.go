// Package activities does the work that the Hank workflow decides on. Every
// activity can run twice, and takes what it needs from the bundle and the record.
package activities

import (
	"strconv"
	"sync"
	"time"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// Activities are the activities of one worker process.
type Activities struct {
	Host Host
	// Pool is nil on a worker that serves one local execution.
	Pool    Pool
	Harness func(name string) (agent.Harness, error)
	Environ []string
	// Worker names this process, and no earlier or later one.
	Worker string
	// Searchable is set when the namespace has Hankloom's search attributes.
	Searchable bool
	// Lease is how long a workflow waits for this worker when it is silent. Zero is protocol.HeartbeatTimeout.
	Lease time.Duration
	// Draining is closed when sessions are to stop at the next point that loses nothing.
	Draining <-chan struct{}
	// OnFault hears of a fault of this machine, such as a full disk.
	OnFault func(error)

	exporting [64]sync.Mutex // by a hash of the output folder
}

// leaseSeconds is zero for the default, which keeps a workflow's state readable by workers that have no such setting.
func (a *Activities) leaseSeconds() float64 {
	if a.Lease == protocol.HeartbeatTimeout {
		return 0
	}
	return a.Lease.Seconds()
}

func (t *task) account() record.Account {
	return record.Account{Run: t.Run, Codon: t.At.String(), Attempt: t.Attempt, Steps: t.At.Accounts(), Branch: t.Branch.Name()}
}

// key names something that happens once in an attempt.
func (t *task) key(what string) string {
	return bundle.Digest(t.Run, t.At.String(), strconv.Itoa(t.Attempt)) + " " + what
}
