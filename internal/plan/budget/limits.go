package budget

import (
	"fmt"
)

// Limits bound one codon. A nil or zero limit is no limit.
type Limits struct {
	// Dollars covers all the codon's attempts in one run; the others, one attempt.
	Dollars       *float64 `json:"dollars,omitempty"`
	Seconds       float64  `json:"seconds,omitempty"`
	OutputTokens  int64    `json:"outputTokens,omitempty"`
	ContextTokens int64    `json:"contextTokens,omitempty"`
	// Pools are checked against the ledger as the session goes, so that they also
	// hold against spending that the workflow has forgotten or never saw.
	Pools []Pool `json:"pools,omitempty"`
	// Fail makes a codon that reaches a limit fail instead of complete.
	Fail bool `json:"fail,omitempty"`
}

// Pool is a limit that the codons of a loop, or of the hank, share.
type Pool struct {
	// Step is the pool's account in Spent.
	Step    string   `json:"step,omitempty"`
	Dollars *float64 `json:"dollars,omitempty"`
	Seconds float64  `json:"seconds,omitempty"`
}

// Usage is what a codon has used of each of its limits.
type Usage struct {
	Use
	OutputTokens  int64
	ContextTokens int64
	// Spent holds the pools' use, the codon's own included.
	Spent Spent
}

// Allowance is how much a codon may use in all; nil is no limit.
type Allowance struct {
	Dollars, Seconds *float64
}

// Allowance narrows the codon's own limits to what its pools have left for it.
func (l Limits) Allowance(u Usage) Allowance {
	a := Allowance{Dollars: l.Dollars, Seconds: positive(l.Seconds)}
	for _, pool := range l.Pools {
		used := u.Spent[pool.Step]
		if pool.Dollars != nil {
			a.Dollars = lower(a.Dollars, new(max(0, *pool.Dollars-used.Dollars+u.Dollars)))
		}
		if pool.Seconds > 0 {
			a.Seconds = lower(a.Seconds, new(max(0, pool.Seconds-used.Seconds+u.Seconds)))
		}
	}
	return a
}

// Check returns the first limit that has been reached, or nil.
func (l Limits) Check(u Usage) *Exceeded {
	a := l.Allowance(u)
	checks := []struct {
		currency string
		limit    *float64
		used     float64
	}{
		{currency: Cost, limit: a.Dollars, used: u.Dollars},
		{currency: Duration, limit: a.Seconds, used: u.Seconds},
		{currency: OutputTokens, limit: positive(float64(l.OutputTokens)), used: float64(u.OutputTokens)},
		{currency: ContextTokens, limit: positive(float64(l.ContextTokens)), used: float64(u.ContextTokens)},
	}
	for _, check := range checks {
		if check.limit != nil && reached(check.used, *check.limit) {
			return &Exceeded{Currency: check.currency, Limit: *check.limit, Used: check.used}
		}
	}
	return nil
}

// Drained reports whether the pool with the given account is used up.
func (l Limits) Drained(account string, spent Spent) bool {
	for _, pool := range l.Pools {
		if pool.Step == account {
			return pool.drainedBy(spent[account])
		}
	}
	return false
}

func (p Pool) drainedBy(used Use) bool {
	noDollars := p.Dollars != nil && reached(used.Dollars, *p.Dollars)
	noTime := p.Seconds > 0 && reached(used.Seconds, p.Seconds)
	return noDollars || noTime
}

// reached allows for rounding: ten calls of $0.10 must reach a cap of $1.
func reached(used, limit float64) bool { return used >= limit-1e-9 }

// Currencies of Exceeded.
const (
	Cost          = "cost"
	Duration      = "duration"
	OutputTokens  = "outputTokens"
	ContextTokens = "contextTokens"
)

// Exceeded is a limit that was reached.
type Exceeded struct {
	Currency string  `json:"currency"`
	Limit    float64 `json:"limit"`
	Used     float64 `json:"used"`
}

func (e *Exceeded) Error() string {
	switch e.Currency {
	case Cost:
		return fmt.Sprintf("budget reached: %s spent of %s", Dollars(e.Used), Dollars(e.Limit))
	case Duration:
		return fmt.Sprintf("budget reached: %.1f s used of %.1f s", e.Used, e.Limit)
	case OutputTokens:
		return fmt.Sprintf("budget reached: %.0f output tokens of %.0f", e.Used, e.Limit)
	default:
		return fmt.Sprintf("budget reached: %.0f tokens of context, with a limit of %.0f", e.Used, e.Limit)
	}
}
