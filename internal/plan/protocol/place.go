package protocol

import (
	"time"

	"github.com/hankloom/hankloom/api"
)

// OpenInput names an execution, and what to make it from if the store does not have it.
type OpenInput struct {
	Execution string `json:"execution"`
	api.Argument
	// Ticket stands in for the Argument when the hank was sent with "hankloom submit".
	Ticket string `json:"ticket,omitempty"`
}

// Opened is what the workflow needs to find a worker.
type Opened struct {
	Name  string `json:"name"`
	Needs Needs  `json:"needs"`
	// Searchable is set when the namespace has Hankloom's search attributes.
	Searchable bool `json:"searchable,omitempty"`
	// LeaseSeconds is how long a silent worker is waited for. Zero is HeartbeatTimeout.
	LeaseSeconds float64 `json:"leaseSeconds,omitempty"`
}

// Lease is how long a silent worker is waited for.
func (o Opened) Lease() time.Duration {
	if o.LeaseSeconds <= 0 {
		return HeartbeatTimeout
	}
	return time.Duration(o.LeaseSeconds * float64(time.Second))
}

// Claim is what an activity works on: an execution, or a branch of one of its runs.
type Claim struct {
	Execution string  `json:"execution"`
	Run       string  `json:"run,omitempty"`
	Branch    *Branch `json:"branch,omitempty"`
}

// PlaceInput is an execution, or a branch, that is looking for a worker. The result is that worker's task queue.
type PlaceInput struct {
	Claim
	Needs Needs `json:"needs"`
	// WatchesBranches is set for a step that only waits for its branches, and so takes no slot.
	WatchesBranches bool `json:"tending,omitempty"`
}

// PlaceQueue is where a pool's workers take Place. It is a queue of its own, so
// that a full pool still checks a new hank at once.
func PlaceQueue(taskQueue string) string { return taskQueue + "/place" }
