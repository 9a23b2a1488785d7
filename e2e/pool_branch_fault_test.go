package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

func TestFaultsAmongAPoolsBranches(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	for name, story := range map[string]func(*testing.T, *cluster){
		"reset":    resetFreesABlockedBranchsSlot,
		"cancel":   cancelKeepsWhatBranchesDid,
		"drain":    cappedBranchesDrain,
		"sentinel": branchSentinelsKeepToTheCap,
		"repair":   pauseKeepsARepair,
		"plan":     branchLoadsItsOwnPlan,
		"exports":  branchesExportOneName,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(t, c)
		})
	}
}

func resetFreesABlockedBranchsSlot(t *testing.T, c *cluster) {
	p := newPool(t, c, "", signing)
	w := p.worker("only", "--slots", "1")
	p.hank(shell("first", "echo x >> $WORLD/firsts"), step("forEach", "each", `"items": [1]`, holding(shell("bad", "false", `"onFailure": "block"`))))
	p.run(3, words("submit hank.json data --follow --id blocked --task-queue "+p.queue)...)
	old := p.workflow("blocked").branches()[0]
	p.workflow("blocked").resetBefore("Command first")
	eventually(t, "the new run starts", func() bool { return len(words(w.home.read("firsts"))) == 2 })
	equal(t, "the old branch", old.status(), "Terminated")
}

func cancelKeepsWhatBranchesDid(t *testing.T, c *cluster) {
	p := newPool(t, c, "", signing)
	p.useShortLease()
	workers := []poolWorker{p.worker("one", "--slots", "1"), p.worker("two", "--slots", "1")}
	p.hank(shell("first", "true"), step("forEach", "each", `"items": [1, 2]`, holding(
		shell("wait", "touch $WORLD/waiting; "+until("$WORLD/go")), codon("a"),
		shell("send", "echo $HANK_ITEM >> $WORLD/sent", `"once": true`), shell("after", "touch $WORLD/after"))))
	id := p.submit()
	eventually(t, "both are at work", func() bool { return workers[0].home.exists("waiting") && workers[1].home.exists("waiting") })
	gatherer := slices.IndexFunc(workers, func(w poolWorker) bool { return w.name == p.status(id).Worker })
	workers[gatherer].kill()
	other := workers[1-gatherer].home
	other.write("go", "")
	eventually(t, "one is sent", func() bool { return other.exists("after") })
	p.run(0, "cancel", id)
	f := p.workflow(id)
	eventually(t, "it is cancelled", func() bool { return f.status() == "Canceled" })
	sameMoney(t, "the ledger", p.status(id).Total.Dollars, 0.1*float64(len(p.api.Served())))
	p.run(0, "fork", id, "--from", "first", "--follow")
	equal(t, "sent", sorted(words(other.read("sent"))), words("1 2"))
}

func cappedBranchesDrain(t *testing.T, c *cluster) {
	var called, draining atomic.Bool
	p := newPool(t, c, "", func(r fakeapi.Request) fakeapi.Reply {
		called.Store(true)
		eventually(t, "the worker drains", draining.Load)
		return signing(r)
	})
	w := p.worker("only", "--drain", "10m")
	p.hank(step("forEach", "each", `"items": [1]`, holding(codon("a"))))
	id := p.submit("--max-cost", "50")
	eventually(t, "a call is under way", called.Load)
	w.signal(syscall.SIGTERM)
	eventually(t, "the gatherer has left", func() bool { return p.status(id).State == control.Queued })
	draining.Store(true)
	w.wait(0)
}

func branchSentinelsKeepToTheCap(t *testing.T, c *cluster) {
	p := newPool(t, c, "", func(r fakeapi.Request) fakeapi.Reply {
		if strings.HasPrefix(r.Prompt, "watch:") || r.Turns > 0 {
			return fakeapi.Reply{Text: "Done.", Usage: tenCents}
		}
		return fakeapi.Reply{Calls: slices.Repeat([]fakeapi.Call{fakeapi.Bash("sleep 0.2")}, 20), Usage: tenCents}
	})
	p.worker("only")
	p.hank(step("forEach", "each", `"items": [1]`, holding(codon("a", watchedBy([2]string{"tool.result", "x"})))))
	p.awaitState(p.submit("--max-cost", "0.35"), "completed")
	if calls := len(p.api.Served()); calls > 6 {
		t.Errorf("there were %d calls of ten cents under a cap of $0.35", calls)
	}
}

func pauseKeepsARepair(t *testing.T, c *cluster) {
	p := newPool(t, c, "", signing)
	p.worker("only")
	p.hank(step("forEach", "each", `"items": [1]`, holding(shell("needs", "test -e fix", `"onFailure": "block"`))))
	p.run(3, words("submit hank.json data --follow --id repair --task-queue "+p.queue)...)
	q := all[event.Question](p.events("repair"))[0]
	p.write(filepath.Join(q.Workspace, "fix"), "")
	p.run(0, "pause", "repair")
	branch := p.workflow("repair").branches()[0]
	eventually(t, "the branch has paused", func() bool {
		return slices.Contains(branch.labels(), "Tend pause") && branch.state() == "paused"
	})
	p.run(0, "resume", "repair")
	p.run(0, "release", "repair", q.StepID)
	eventually(t, "it ends or blocks again", func() bool {
		return p.status("repair").State == "completed" || len(all[event.Question](p.events("repair"))) > 1
	})
	equal(t, "the state", p.status("repair").State, "completed")
}

func branchLoadsItsOwnPlan(t *testing.T, c *cluster) {
	p := newPool(t, c, "", signing)
	p.worker("only")
	steps := []string{step("forEach", "each", `"items": [1]`, holding(shell("a", "true"))), step("approval", "stop", `"message": "Well?"`)}
	for n := range 1990 {
		steps = append(steps, codon(fmt.Sprintf("translate-chapter-%d", n), rig("true"), output("x", "")))
	}
	p.hank(steps...)
	id := strings.Repeat("x", 990) // its branches' ids must fit too
	p.run(3, words("submit hank.json data --follow --id "+id+" --task-queue "+p.queue)...)
	p.workflow(id).branches()[0].wantDiscreet()
}

func branchesExportOneName(t *testing.T, c *cluster) {
	p := newPool(t, c, "", signing)
	w := p.worker("only", "--slots", "8")
	meet := "echo $HANK_ITEM > report.txt; touch $WORLD/at-$HANK_ITEM; until [ $(ls $WORLD/at-* | wc -l) = 8 ]; do sleep 0.05; done"
	w.home.hank(step("forEach", "each", `"itemsFrom": "seq 8", "maxConcurrency": 8`, holding(shell("make", meet, output("report.txt", "")), shell("tidy", "rm report.txt"))))
	f := p.workflow("exports")
	f.cli("execute", words(`--type Hank --input {"hank":"hank.json","output":"out"} --task-queue `+p.queue)...)
	equal(t, "reports", len(w.home.files("out")), 8)
}
