package e2e

import (
	"strings"
	"syscall"
	"testing"
)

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
