// Package policy holds what a hank says about limits, failures and the ends of
// loops. It is apart from hank, so that the workflow can read it without the loader.
package policy

// OrZero is the budget, or an empty one.
func (b *Budget) OrZero() Budget {
	if b == nil {
		return Budget{}
	}
	return *b
}

func (b Budget) IsProportional() bool {
	return b.Allocation == Proportional || b.Allocation == ProportionalStrict
}

const (
	Abort              = "abort"
	Retry              = "retry"
	Ignore             = "ignore"
	Block              = "block"
	IterationLimit     = "iterationLimit"
	ContextExceeded    = "contextExceeded"
	CommandSucceeds    = "commandSucceeds"
	Shared             = "shared"
	Proportional       = "proportional"
	ProportionalStrict = "proportional-strict"
	Complete           = "complete"
	Fail               = "fail"
)

// Budget limits a codon, a container or the hank. Zero means no limit, and an
// empty OnExceeded is inherited.
type Budget struct {
	MaxDollars       float64            `json:"maxDollars,omitempty"`
	MaxTimeSeconds   float64            `json:"maxTimeSeconds,omitempty"`
	MaxOutputTokens  int64              `json:"maxOutputTokens,omitempty"`
	MaxContextTokens int64              `json:"maxContextTokens,omitempty"`
	OnExceeded       string             `json:"onExceeded,omitempty"`
	Allocation       string             `json:"allocation,omitempty"` // empty is Shared
	Shares           map[string]float64 `json:"shares,omitempty"`
}

// RetryConfig is filled in for every step whose OnFailure is Retry.
type RetryConfig struct {
	MaxAttempts int `json:"maxAttempts"` // retries, not tries
	DelayMs     int `json:"delayMs"`
	MaxDelayMs  int `json:"maxDelayMs"`
}
