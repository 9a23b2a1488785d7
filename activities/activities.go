// Package activities does the work that the Hank workflow decides on. Every
// activity can run twice, and takes what it needs from the bundle and the record.
package activities

import (
	"strconv"
	"sync"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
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
	// Draining is closed when sessions are to stop at the next point that loses nothing.
	Draining <-chan struct{}
	// OnFault hears of a fault of this machine, such as a full disk.
	OnFault func(error)

	exporting [64]sync.Mutex // by a hash of the output folder
}

func (t *task) account() record.Account {
	return record.Account{Run: t.Run, Codon: t.At.String(), Attempt: t.Attempt, Steps: t.At.Accounts(), Branch: t.Branch.Name()}
}

// key names something that happens once in an attempt.
func (t *task) key(what string) string {
	return bundle.Digest(t.Run, t.At.String(), strconv.Itoa(t.Attempt)) + " " + what
}
