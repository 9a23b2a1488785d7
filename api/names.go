// Package api is what a Go program needs, beside Temporal's SDK, to start a hank
// on a pool, watch it and answer it. It imports only the standard library.
package api

// Names of the workflow, and of the queue that a pool serves unless it is given another.
const (
	// WorkflowType takes an Argument, and returns a Result.
	WorkflowType = "Hank"
	// BranchWorkflowType is the child that runs one branch. Only a hank starts one.
	BranchWorkflowType = "HankBranch"
	TaskQueue          = "hankloom"
)

// StatusQuery is the name of the query that returns a Status.
const StatusQuery = "status"

// Signals that steer a run, and take no argument. Each is an update too, and
// only the update tells of a refusal.
const (
	Pause  = "pause"
	Resume = "resume"
	// Skip seals the running codon as it is. The update returns that codon's id.
	Skip = "skip"
)

// Signals, and updates, that take an Answer. Send them to the execution's own
// workflow, also for a step in a branch.
const (
	Approve = "approve"
	Reject  = "reject"
	// Release lets a blocked step go on, after a repair.
	Release = "release"
	// Resolve says what became of an effect that was interrupted.
	Resolve = "resolve"
)

// Names of the search attributes. The last is a Double, and the others are Keywords.
const (
	HankAttribute  = "HankName"
	StepAttribute  = "HankStep"
	StateAttribute = "HankState"
	CostAttribute  = "HankCost"
)
