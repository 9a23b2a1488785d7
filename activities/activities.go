// Package activities does the work that the Hank workflow decides on. Every
// activity can run twice, and takes what it needs from the bundle and the record.
package activities

import (
	"strconv"
	"sync"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/bundle"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/record"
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

// Job is the part of its input that every activity on a timeline has.
type Job struct {
	Execution string      `json:"execution"`
	Run       string      `json:"run"`
	Bundle    string      `json:"bundle"`
	At        plan.Cursor `json:"at,omitempty"`
	Attempt   int         `json:"attempt,omitempty"`
	// From is the snapshot that the work starts from. The files are taken as they
	// lie unless Exact, which starts a timeline, has them made equal to it.
	From  plan.Point `json:"from"`
	Exact bool       `json:"exact,omitempty"`
	// Again is set when the last activity was interrupted, and may have left work half done.
	Again bool `json:"again,omitempty"`
	// Branch is nil outside all branches.
	Branch *Branch `json:"branch,omitempty"`
}

func (j Job) account() record.Account {
	return record.Account{Run: j.Run, Codon: j.At.String(), Attempt: j.Attempt, Steps: j.At.Accounts(), Branch: j.Branch.Name()}
}

// key names something that happens once in an attempt.
func (j Job) key(what string) string {
	return bundle.Digest(j.Run, j.At.String(), strconv.Itoa(j.Attempt)) + " " + what
}
