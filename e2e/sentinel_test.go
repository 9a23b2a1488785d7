package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/apitest"
	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/event"
)

// watchedBy gives a codon sentinels, each a type of event and a template, that log to ID.md.
func watchedBy(sentinels ...[2]string) string {
	var entries []string
	for i, s := range sentinels {
		entries = append(entries, fmt.Sprintf(`{"sentinelConfig": {"id": "s%d", "name": "S", "model": "haiku", "joinString": "|",
			"trigger": {"type": "event", "on": [%q]}, "execution": {"strategy": "immediate"},
			"userPromptText": %s, "output": {"file": "./s%[1]d.md"}}}`, i, s[0], quote("watch:"+s[1])))
	}
	return `"sentinels": [` + strings.Join(entries, ",") + `]`
}

// watchedSigning repeats a sentinel's prompt to it, for ten cents.
func watchedSigning(r apitest.Request) apitest.Reply {
	if text, ok := strings.CutPrefix(r.Prompt, "watch:"); ok {
		return apitest.Reply{Text: text, Usage: tenCents}
	}
	return signing(r)
}

var onCompletion = [2]string{"codon.completed", "<%= it.events[0].data.codonId %> <%= it.events[0].data.success %>"}

func TestASentinelsFileIsExportedAndSurvivesARollback(t *testing.T) {
	w := newWorld(t)
	w.serve(watchedSigning)
	w.hank(codon("a", watchedBy(onCompletion)), codon("b", watchedBy(onCompletion), output("s0.md", "")))
	w.run(0, line()...)
	equal(t, "the output", w.read("out/s0.md"), "|a true\n|b true\n")
	sameMoney(t, "the ledger", report[control.Cost](w, "cost", "exec").Total.Dollars, 0.6)
	w.run(0, "rollback", "exec", "--to", "a")
	equal(t, "the log after a rollback", w.read("exec/agentRoot/s0.md"), "|a true\n|b true\n")
}

func TestSentinelsSpendTheBudget(t *testing.T) {
	w := newWorld(t)
	api := w.serve(watchedSigning)
	w.hank(codon("a", watchedBy(onCompletion)), codon("b"))
	w.run(4, line("--max-cost", "0.25")...)
	equal(t, "calls", len(api.Requests()), 3)
}

func TestStuckSentinelsStallNothingAndSurviveAKill(t *testing.T) {
	w := newWorld(t)
	trap := newTrap()
	w.serve(trap.holding(func(r apitest.Request) bool { return r.Prompt == "watch:started" }, func(r apitest.Request) apitest.Reply {
		if codonOf(r) == "a" {
			return doing(r, "echo a > log.txt", until(w.path("go")))
		}
		return watchedSigning(r)
	}))
	w.hank(codon("a", watchedBy([2]string{"codon.started", "started"}, [2]string{"codon.started", "<% for (;;); %>"})))
	p := w.start(line()...)
	p.await("work beside a hanging call", func() bool { return trap.isSprung() && w.exists("exec/agentRoot/log.txt") })
	p.kill()
	w.write("go", "")
	w.run(0, line()...)
	equal(t, "the log", w.read("exec/agentRoot/s0.md"), "|started\n")
	journal := w.journal("exec")
	equal(t, "loads", len(all[event.SentinelLoaded](journal)), 2)
	says(t, all[event.SentinelError](journal)[0].Message, "more than 1 s")
}
