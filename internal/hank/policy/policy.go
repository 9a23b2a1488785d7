// Package policy holds what a hank says about limits, failures and the ends of
// loops. It is apart from hank, so that the workflow can read it without the loader.
package policy

// Values of a step's onFailure.
const (
	// Abort fails the run.
	Abort = "abort"
	// Retry tries again as RetryConfig says, if the failure is one that may pass.
	Retry = "retry"
	// Ignore goes on to the next step.
	Ignore = "ignore"
	// Block waits for a person's repair.
	Block = "block"
)

// RetryConfig is filled in for every step whose onFailure is Retry.
type RetryConfig struct {
	// MaxAttempts counts retries, not tries.
	MaxAttempts int `json:"maxAttempts"`
	// DelayMs is the wait before the first retry. It doubles with each, up to MaxDelayMs.
	DelayMs    int `json:"delayMs"`
	MaxDelayMs int `json:"maxDelayMs"`
}

// Types of a loop's terminateOn.
const (
	// IterationLimit ends a loop after so many iterations.
	IterationLimit = "iterationLimit"
	// ContextExceeded ends a loop when its conversation is full.
	ContextExceeded = "contextExceeded"
	// CommandSucceeds ends a loop when a command passes, or else at its limit.
	CommandSucceeds = "commandSucceeds"
)

// What becomes of a step that reaches a limit: values of onExceeded, and of a loop's onLimit.
const (
	Complete = "complete"
	Fail     = "fail"
)

// Values of a budget's allocation, which says how a container's dollars are divided among its steps.
const (
	// Shared lets each step take whatever is left.
	Shared = "shared"
	// Proportional gives each step its share.
	Proportional = "proportional"
	// ProportionalStrict also counts an earlier step's whole share as gone, spent or not.
	ProportionalStrict = "proportional-strict"
)

// Budget limits a codon, a container or the hank. Zero means no limit.
type Budget struct {
	MaxDollars       float64 `json:"maxDollars,omitempty"`
	MaxTimeSeconds   float64 `json:"maxTimeSeconds,omitempty"`
	MaxOutputTokens  int64   `json:"maxOutputTokens,omitempty"`
	MaxContextTokens int64   `json:"maxContextTokens,omitempty"`
	// OnExceeded is inherited from the container if it is empty.
	OnExceeded string `json:"onExceeded,omitempty"`
	// Allocation is Shared if it is empty.
	Allocation string `json:"allocation,omitempty"`
	// Shares are fractions of the dollars, by the id of a step.
	Shares map[string]float64 `json:"shares,omitempty"`
}

// OrZero is the budget, or an empty one for nil.
func (b *Budget) OrZero() Budget {
	if b == nil {
		return Budget{}
	}
	return *b
}

// IsProportional reports whether the dollars are divided by shares, and not Shared.
func (b Budget) IsProportional() bool {
	return b.Allocation == Proportional || b.Allocation == ProportionalStrict
}
