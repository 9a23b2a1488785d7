package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/hankloom/hankloom/internal/plan/event"
)

func TestEditsAroundAWaitingApproval(t *testing.T) {
	w := newWorld(t)
	w.hank(noting("first"), signOff())
	w.run(3, line()...)
	w.hank(noting("first"), noting("check"), signOff(), noting("last"))
	says(t, w.run(1, line("-y")...), "check now comes before sign")
	w.hank(noting("first"), signOff(), noting("last"))
	w.run(3, line("-y")...)
	w.run(0, "approve", "exec", "sign")
	w.run(0, line()...)
	equal(t, "what ran", words(w.read("ran")), words("first last"))
}

func TestAcceptAddedToAnOpenJobJudgesIt(t *testing.T) {
	w := newWorld(t)
	const job = `{"id": "a", "name": "a", "harness": "external", "continuationMode": "fresh", "promptText": "Write a.md"%s}`
	w.hank(fmt.Sprintf(job, ""))
	w.run(3, line()...)
	w.hank(fmt.Sprintf(job, `, "accept": {"files": ["a.md"]}`))
	w.run(3, line("-y")...)
	open := report[struct{ Waiting []event.Question }](w, "step", "exec").Waiting
	omits(t, w.run(0, "step", "exec", "--completed", open[0].AttemptID), "done\n")
}

func TestApprovalAddedToAStoppedForEachHolds(t *testing.T) {
	w := newWorld(t)
	send := shell("send", `touch $WORLD/begun; `+until("$WORLD/go")+`; echo $HANK_ITEM >> $WORLD/sent`)
	each := func(steps ...string) string {
		return step("forEach", "each", `"items": ["p", "q", "r"], "maxConcurrency": 1`, holding(steps...))
	}
	w.hank(each(send))
	p := w.start(line()...)
	p.await("begin", func() bool { return w.exists("begun") })
	p.signal(syscall.SIGINT)
	p.wait(130)
	w.write("go", "")
	w.hank(each(signOff(), send))
	w.run(3, line("-y")...)
	equal(t, "sent with no approval", w.read("sent"), "")
}

func TestItemsOfStartedBranchesCannotBeEdited(t *testing.T) {
	w := newWorld(t)
	each := func(items string) string {
		return step("forEach", "each", `"items": `+items, holding(shell("send", `test -e $WORLD/go && echo $HANK_ITEM >> $WORLD/sent`)))
	}
	w.hank(each(`["wrong"]`))
	w.run(1, line()...)
	w.write("go", "")
	w.hank(each(`["right"]`))
	says(t, w.run(1, line("-y")...), "the branches of each have started")
	equal(t, "sent", w.read("sent"), "")
}

func TestHalfRunLoopCannotBecomeAForEach(t *testing.T) {
	w := newWorld(t)
	body := shell("work", `test "$HANK_ITERATION" != 1`)
	w.hank(loop("all", 3, "", body), noting("last"))
	w.run(1, line()...)
	w.hank(step("forEach", "all", `"items": [1, 2, 3]`, holding(body)), noting("last"))
	says(t, w.run(1, line("-y")...), "cannot become a forEach step")
}

func TestApprovalAddedBehindAFailedBranchHolds(t *testing.T) {
	w := newWorld(t)
	send := shell("send", `test -e $WORLD/go && echo sent >> $WORLD/sent`)
	w.hank(step("forEach", "each", `"items": ["p"]`, holding(noting("a"), noting("b"), send)))
	w.run(1, line()...)
	w.write("go", "")
	w.hank(step("forEach", "each", `"items": ["p"]`, holding(noting("a"), signOff(), noting("b"), send)))
	says(t, w.run(1, line("-y")...), "sign now comes before b")
	equal(t, "sent with no approval", w.read("sent"), "")
}

func TestAmendmentDoesNotEndLaterWaitsOfBranches(t *testing.T) {
	w := newWorld(t)
	w.hank(step("forEach", "each", `"itemsFrom": "seq 6", "maxConcurrency": 6`, holding(
		shell("hold", `echo . >> $WORLD/begun; `+until("$WORLD/go")),
		shell("flaky", `echo $HANK_ITEM >> $WORLD/tries; false`, `"onFailure": "retry", "retryConfig": {"maxAttempts": 1, "delayMs": 60000}`))))
	p := w.start(line()...)
	p.await("begin", func() bool { return len(words(w.read("begun"))) == 6 })
	p.signal(syscall.SIGINT)
	p.wait(130)
	w.write("go", "")
	p = w.start(line("--max-cost", "5")...)
	p.await("wait", func() bool { return strings.Count(p.output(), "Retrying") == 6 })
	for _, branch := range w.temporal("exec").branches() {
		p.await("start each timer", func() bool { return branch.state() == "waiting" })
	}
	equal(t, "tries", len(words(w.read("tries"))), 6)
}
