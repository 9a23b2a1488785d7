package record

import (
	"testing"
	"time"

	"github.com/hankloom/hankloom/internal/hank/model/usage"
	"github.com/hankloom/hankloom/internal/plan/budget"
)

func call(a Account, dollars *float64, input int64) Entry {
	return Entry{Account: a, Model: "m", Dollars: dollars, Tokens: usage.Tokens{Input: input, CacheRead: 5}}
}

func TestLedgerCountsEveryAttemptAndRun(t *testing.T) {
	r := opened(t, t.TempDir())
	first := Account{Run: "r1", Codon: "a#0", Attempt: 1, Steps: []string{"loop", "a"}}
	retry, rerun := first, first
	retry.Attempt, rerun.Run = 2, "r2"
	for _, e := range []Entry{
		call(first, new(0.5), 100), call(retry, new(0.25), 10), call(rerun, new(1.0), 10),
		call(Account{Run: "r2", Codon: "b", Attempt: 1, Steps: []string{"b"}}, new(2.0), 10),
	} {
		check(t, r.Charge(e))
	}
	for range 2 {
		equal(t, r.Total(), Total{Dollars: 3.75, Calls: 4, Tokens: usage.Tokens{Input: 130, CacheRead: 20}, PeakContext: 105})
		attempt, codon := r.Totals(retry)
		equal(t, []float64{attempt.Dollars, codon.Dollars}, []float64{0.25, 0.75})
		equal(t, r.SpentBy(first), budget.Spent{budget.Hank: {Dollars: 3.75}, "loop": {Dollars: 1.75}, "a": {Dollars: 1.75}})
		equal(t, r.SpentBy(Account{Steps: []string{"b"}})["b"], budget.Use{Dollars: 2})
		r = reopened(t, r)
	}
	tear(t, ledgerPath(r.dir))
	r = reopened(t, r)
	check(t, r.Charge(call(first, new(4.0), 1)))
	equal(t, reopened(t, r).Total().Dollars, 5.75)
}

func TestAnUnpricedCallIsNotAFreeOne(t *testing.T) {
	r := opened(t, t.TempDir())
	check(t, r.Charge(call(Account{}, nil, 1)))
	check(t, r.Charge(call(Account{}, new(0.0), 1)))
	total := reopened(t, r).Total()
	equal(t, []int64{total.Calls, total.UnpricedCalls}, []int64{2, 1})
	var prices []*float64
	check(t, Entries(r.dir, func(e Entry) { prices = append(prices, e.Dollars) }))
	equal(t, prices, []*float64{nil, new(0.0)})
}

func TestALoopsClockStartsWithItsFirstAgent(t *testing.T) {
	r := opened(t, t.TempDir())
	a := Account{Run: "r1", Codon: "a#0", Attempt: 1, Steps: []string{"loop", "a"}}
	b := Account{Run: "r1", Codon: "b#0", Attempt: 1, Steps: []string{"loop", "b"}}
	for _, e := range []Entry{{Account: a, Seconds: 100}, {Account: a, Seconds: 10, Agent: true}, {Account: b, Seconds: 1}} {
		check(t, r.Charge(e))
	}
	r = reopened(t, r)
	attempt, _ := r.Totals(a)
	equal(t, []float64{r.Total().Seconds, r.SpentBy(Account{Steps: []string{"loop"}})["loop"].Seconds, attempt.AgentSeconds}, []float64{111, 11, 10})
}

func TestTimeInBranchesIsCountedOnce(t *testing.T) {
	var c covered
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	var got []float64
	for _, s := range []struct{ to, seconds int }{{4, 1}, {5, 5}, {6, 5}, {20, 2}, {21, 21}, {500, 1}} {
		got = append(got, c.add(at(s.to), float64(s.seconds)))
	}
	equal(t, got, []float64{1, 4, 1, 2, 13, 1})
	equal(t, len(c), 1)
}
