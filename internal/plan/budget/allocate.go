// Package budget is the arithmetic of limits: what a codon may use, and whether it has.
package budget

import (
	"cmp"
	"slices"

	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
)

// Use is money and running time.
type Use struct {
	Dollars float64 `json:"dollars,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// Spent is what an execution has used, by each of plan.Cursor.Accounts, over
// all iterations, attempts and runs. The id Hank stands for the whole.
type Spent map[string]Use

// Hank is the id of the outermost container.
const Hank = ""

// For returns the limits of the codon at a cursor.
func For(root *plan.Step, at plan.Cursor, spent Spent) Limits {
	path := root.Path(at)
	codon := path[len(path)-1]
	limits := Limits{
		Seconds:       codon.Budget.MaxTimeSeconds,
		OutputTokens:  codon.Budget.MaxOutputTokens,
		ContextTokens: codon.Budget.MaxContextTokens,
	}

	owner, account, dollars := root, Hank, positive(root.Budget.MaxDollars)
	limits.addPool(root, account, dollars)
	for i := 1; i < len(at); i++ {
		if loop, own := path[i], at[:i].String(); pooled(owner, loop) {
			dollars = lower(positive(loop.Budget.MaxDollars), loopSlice(owner, dollars, loop, spent[account].Dollars-spent[own].Dollars))
			owner, account = loop, own
			limits.addPool(loop, account, dollars)
		}
	}
	limits.Dollars = lower(positive(codon.Budget.MaxDollars), codonSlice(owner, dollars, codon, spent))

	onExceeded := ""
	for _, step := range path {
		onExceeded = cmp.Or(step.Budget.OnExceeded, onExceeded)
	}
	limits.Fail = onExceeded == policy.Fail
	return limits
}

func (l *Limits) addPool(owner *plan.Step, account string, dollars *float64) {
	if dollars != nil || owner.Budget.MaxTimeSeconds > 0 {
		l.Pools = append(l.Pools, Pool{Step: account, Dollars: dollars, Seconds: owner.Budget.MaxTimeSeconds})
	}
}

// pooled reports whether a container has a pool of its own. The codons of any
// other draw on the owner's as if they stood in its place.
func pooled(owner, loop *plan.Step) bool {
	b := loop.Budget
	return b.MaxDollars > 0 || b.MaxTimeSeconds > 0 || b.Allocation != "" || b.OnExceeded != "" || owner.Budget.Shares[loop.ID] > 0
}

// loopSlice is the most that the owner's pool gives a container, beside which others have spent.
func loopSlice(owner *plan.Step, pool *float64, loop *plan.Step, others float64) *float64 {
	if pool == nil {
		return nil
	}
	if shared(owner) {
		// What was left when the loop began.
		return new(max(0, *pool-others))
	}
	if share := owner.Budget.Shares[loop.ID]; share > 0 {
		return new(share * *pool)
	}
	return new(unshared(owner, *pool) / max(1, claimants(owner, owner.Steps)))
}

// codonSlice is the most that the owner's allocation gives a codon; nil leaves
// it to what remains in the pool.
func codonSlice(owner *plan.Step, pool *float64, codon *plan.Step, spent Spent) *float64 {
	if pool == nil || shared(owner) {
		return nil
	}
	members := drawers(owner, owner.Steps)
	i := slices.IndexFunc(members, func(s plan.Step) bool { return s.ID == codon.ID })
	if i < 0 || !spends(*codon) {
		return nil
	}

	var slice float64
	switch share := owner.Budget.Shares[codon.ID]; {
	case share > 0:
		slice = share * *pool
	case codon.Budget.MaxDollars > 0:
		return nil
	default:
		slice = unshared(owner, *pool) / claimants(owner, members[i:])
	}
	if owner.Budget.Allocation == policy.ProportionalStrict {
		left := *pool
		for _, earlier := range members[:i] {
			left -= max(owner.Budget.Shares[earlier.ID]**pool, spent[earlier.ID].Dollars)
		}
		slice = min(slice, max(0, left))
	}
	return &slice
}

// drawers lists the steps that draw on the owner's pool directly.
func drawers(owner *plan.Step, among []plan.Step) []plan.Step {
	var steps []plan.Step
	for _, step := range among {
		if len(step.Steps) > 0 && !pooled(owner, &step) {
			steps = append(steps, drawers(owner, step.Steps)...)
		} else {
			steps = append(steps, step)
		}
	}
	return steps
}

// claimants counts the steps that live on the part of the pool that no share names.
func claimants(owner *plan.Step, steps []plan.Step) float64 {
	n := 0.0
	for _, step := range steps {
		cappedCodon := len(step.Steps) == 0 && step.Budget.MaxDollars > 0
		if owner.Budget.Shares[step.ID] == 0 && !cappedCodon && spends(step) {
			n++
		}
	}
	return n
}

// spends reports whether a step is, or holds, a codon.
func spends(step plan.Step) bool {
	if len(step.Steps) > 0 {
		return slices.ContainsFunc(step.Steps, spends)
	}
	return step.Type != steptype.Command && step.Type != steptype.Approval
}

func unshared(owner *plan.Step, pool float64) float64 {
	left := 1.0
	// In plan order: a sum in map order would differ between replays.
	for _, step := range owner.Steps {
		left -= owner.Budget.Shares[step.ID]
	}
	return max(0, left) * pool
}

func shared(owner *plan.Step) bool {
	return cmp.Or(owner.Budget.Allocation, policy.Shared) == policy.Shared
}

func positive(v float64) *float64 {
	if v > 0 {
		return &v
	}
	return nil
}

// lower is min, where nil is no limit.
func lower(a, b *float64) *float64 {
	if a == nil || (b != nil && *b < *a) {
		return b
	}
	return a
}
