package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// history writes the record of a run that would take days to make.
type history struct {
	*world
	exec            execution.Dir
	journal, ledger strings.Builder
	now             time.Time
	seq             int64
}

func (h *history) emit(branch string, data event.Data) {
	if t, ok := data.(event.Transition); ok {
		t.Data.RunID = "run"
		data = event.StateTransition{TransitionType: t.Type, Transition: t}
	}
	payload, err := json.Marshal(data)
	must(h.t, err)
	h.seq++
	must(h.t, json.NewEncoder(&h.journal).Encode(event.Event{
		ID: fmt.Sprintf("1-%09d", h.seq), Timestamp: event.Time{Time: h.now}, Type: data.EventType(), Data: payload, Branch: branch, Seq: h.seq,
	}))
}

// run has codons work side by side for a minute, each in a branch if there are several.
func (h *history) run(codons ...string) {
	branch := func(i int) string {
		if len(codons) == 1 {
			return ""
		}
		return codons[i]
	}
	for i, id := range codons {
		if branch(i) != "" {
			h.emit(branch(i), event.BranchStarted{StepID: "fan", Index: i, Item: "item " + id})
		}
		h.emit(branch(i), event.Transition{Type: event.CodonOpened, Data: event.Change{CodonID: id}})
	}
	h.now = h.now.Add(time.Minute)
	for i, id := range codons {
		must(h.t, json.NewEncoder(&h.ledger).Encode(record.Entry{
			Time: event.Time{Time: h.now}, Account: record.Account{Run: "run", Codon: id, Attempt: 1}, Model: "anthropic/haiku", Dollars: new(0.01), Seconds: 60,
		}))
		h.write(h.exec.Log("run", id, 1, "claude"), said("Work on <"+id+">."+strings.Repeat(" And so on.", 100)))
		h.emit(branch(i), event.Transition{Type: event.CodonTransitioned, Data: event.Change{CodonID: id, To: event.Completed, Metadata: event.Metadata{Ending: &event.Ending{}}}})
	}
}

func said(text string) string {
	return `{"type":"assistant","message":{"content":[{"type":"text","text":` + quote(text) + "}]}}\n"
}

func TestReportOfFiveThousandRuns(t *testing.T) {
	w := newWorld(t)
	h := &history{world: w, exec: execution.Dir(w.path("exec")), now: time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)}
	_, err := h.exec.SaveMeta(execution.Meta{Own: execution.Own{ID: "long", Name: "A long run"}})
	must(t, err)
	h.emit("", event.Transition{Type: event.RunStarted})
	h.run("a#0", "a#1", "a#2", "a#3")
	h.emit("a#1", event.SentinelOutput{SentinelID: "narrator", CodonID: "a#1", Content: json.RawMessage(`"All is <em>well</em>."`)})
	h.emit("", event.Question{StepID: "sign-off", Kind: event.Approval, Message: "Go on?"})
	h.now = h.now.Add(26 * time.Hour)
	h.emit("", event.Answered{StepID: "sign-off", Answer: api.Answer{Verb: api.Approve, Note: "looks right"}})
	for i := range 2498 {
		h.run(fmt.Sprint("write#", i))
		h.run(fmt.Sprint("test#", i))
	}
	w.write("exec/.hankweave/events/events.jsonl", h.journal.String())
	w.write("exec/.hankweave/ledger.jsonl", h.ledger.String())
	w.write(h.exec.Log("run", "a#0", 1, "claude"), said("The start.")+strings.Repeat(said("More."), 5000)+said("The end.")+`{"torn`)
	w.write(h.exec.Log("run", "a#0", 1, "rig"), "A gigabyte follows.\n")
	must(t, os.Truncate(h.exec.Log("run", "a#0", 1, "rig"), 1<<30))

	p := w.start(words("report exec -o report.html")...)
	p.wait(0)
	usage, _ := p.cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if peak := usage.Maxrss * rssUnit(); peak > 600<<20 || len(w.read("report.html")) > 2<<20 {
		t.Errorf("it took %d MiB to make a page of %d bytes", peak>>20, len(w.read("report.html")))
	}

	b := w.openReport("report.html")
	b.await("#count", "5,000 attempts")
	b.await("#figures", "$50.00")
	b.await("#marks", "After 26h 00m: approve: looks right")
	equal(t, "rows", b.eval(`chart.rows.map(row => row.label)`), "fan › item a#0,fan › item a#1,fan › item a#2,fan › item a#3,sign-off,write,test")
	equal(t, "the page is small", b.eval(`document.querySelectorAll("main *").length < 500`), "true")
	b.search("on <write#2222>")
	b.await("#count", "1 of 5,000 attempts")
	b.await(".items", "Work on <write#2222>.")
	b.search("is <em>")
	b.await(".items", "All is <em>well</em>.")
	b.search("the end.")
	says(t, b.await(".items", "The end."), "The start.", "entries are left out here")
	b.click(".tabs button", "Rig")
	b.await(".items", "MiB of the middle is left out")
	equal(t, "errors", b.faults, nil)
}

func rssUnit() int64 {
	if runtime.GOOS == "darwin" {
		return 1
	}
	return 1024
}
