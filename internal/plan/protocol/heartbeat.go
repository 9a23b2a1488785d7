package protocol

import "time"

// HeartbeatTimeout is how long a silent worker is waited for, unless Opened.Lease says otherwise.
const HeartbeatTimeout = 15 * time.Second

// Heartbeat is what a heartbeat or an interruption says of a worker.
type Heartbeat struct {
	// Worker tells one worker's process from another.
	Worker string `json:"worker"`
	// Calls is the size of the ledger, which tells a step that is getting somewhere
	// from one that only kills its worker.
	Calls int64 `json:"calls"`
	// Orderly is set when the worker did not die.
	Orderly bool `json:"orderly,omitempty"`
	// Leaving is set when the worker does not want the work back.
	Leaving bool `json:"leaving,omitempty"`
}
