package control

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// chosen returns the id of the execution that a request would resume, or "" if it would start a new one.
func (w *world) chosen(req Request) string {
	w.t.Helper()
	e, err := w.control.Chosen(w.ctx, req)
	if err != nil {
		refused(w.t, err, "has no execution on this data")
		return ""
	}
	return e.Info().Meta.ID
}

func TestARequestChoosesTheExecutionOfItsHankAndData(t *testing.T) {
	w := newWorld(t)
	// The data holds the hank, its prompt and the outputs, none of which is data.
	w.write("data/hank.json", `{"hank": [`+codon("a", `"promptFile": "a.md"`)+`]}`)
	w.write("data/a.md", "Do it")
	w.hank(codon("b"))
	req := Request{Data: "data", Options: execution.Options{Rehearse: true, Output: "data/out"}}
	id := w.create(req, func(c *record.Current) { c.Ended = event.Completed }).Info().Meta.ID

	w.write("data/out/log.txt", "an output")
	must(t, os.Chtimes(w.path("data/input.txt"), time.Time{}, time.Unix(1, 0)))
	equal(t, "the same request", w.chosen(req), id)
	equal(t, "with no output folder", w.chosen(Request{Data: "data", Options: execution.Options{Rehearse: true}}), id)
	equal(t, "a real run", w.chosen(Request{Data: "data"}), "")
	equal(t, "another hank", w.chosen(Request{Hank: "hank.json", Data: "data", Options: req.Options}), "")
	withParams := req
	withParams.Options.Params = map[string]string{"size": "2"}
	equal(t, "other params", w.chosen(withParams), "")

	w.write("data/input.txt", "other input\n")
	equal(t, "other data", w.chosen(req), "")
	says(t, w.noticed(), "The data has changed since the execution "+id)
}

func TestChangedDataDoesNotLeaveAnUnfinishedRunBehind(t *testing.T) {
	w := newWorld(t)
	w.hank(noting("a"))
	req := Request{Hank: "hank.json", Data: "data"}
	id := w.create(req, func(c *record.Current) { c.Run = "1" }).Info().Meta.ID
	w.write("data/stray.txt", "")
	refused(t, w.runError(req), "which has not ended", "hankloom resume "+id+" --force", "--start-new")
}

func TestAFolderThatCannotTakeTheExecutionIsRefused(t *testing.T) {
	w := newWorld(t)
	w.hank(noting("a"))
	rehearse := execution.Options{Rehearse: true}
	w.create(usual(), untouched)
	w.create(Request{Hank: "hank.json", Data: "data", Dir: "rehearsed", Options: rehearse}, untouched)
	w.write("exec/agentRoot/mine/input.txt", "")
	w.write("mine/notes.txt", "")
	w.write("theirs/.hankweave/execution-meta.json", `{"version": "1.1.0", "hankweaveVersion": "0.10.0"}`)

	for refusal, req := range map[string]Request{
		"--start-new --force":          {Dir: "exec", StartNew: true},
		"is a real one":                {Dir: "exec", Options: rehearse},
		"is a rehearsal":               {Dir: "rehearsed"},
		"is the data itself":           {Dir: "data"},
		"is a file":                    {Dir: "hank.json"},
		"made by Hankweave":            {Dir: "theirs"},
		"is not empty; pass -y":        {Dir: "mine", StartNew: true},
		"among the managed executions": {Dir: "home/.hankloom/executions/new"},
		"--start-new would delete":     {Dir: "exec", Data: "exec/agentRoot/mine", StartNew: true, Force: true},
		"nowhere does not exist":       {Dir: "new", Data: "nowhere"},
		"neither a file nor a folder":  {Dir: "new", Data: os.DevNull},
	} {
		req.Hank = "hank.json"
		req.Data = cmp.Or(req.Data, "data")
		refused(t, w.runError(req), refusal)
	}
	equal(t, "a folder was made", w.exists("new"), false)
	equal(t, "the data in the workspace is there", w.exists("exec/agentRoot/mine/input.txt"), true)
}

func TestStartNewKeepsTheOldExecutionAside(t *testing.T) {
	w := newWorld(t)
	w.hank(noting("a"))
	old := w.create(usual(), untouched).Info().Meta.ID
	w.write("exec/agentRoot/notes.txt", "mine")
	req := usual()
	req.StartNew = true
	req.Force = true
	if w.create(req, untouched).Info().Meta.ID == old {
		t.Error("the new execution has the old one's id")
	}
	says(t, w.noticed(), ".hankweave.backup-")
	kept, _ := filepath.Glob(w.path("exec/.hankweave.backup-*/agentRoot/notes.txt"))
	equal(t, "backups with a person's file", len(kept), 1)
	equal(t, "the file is in the new workspace", w.exists("exec/agentRoot/notes.txt"), false)
}

func TestPathsMoveWithTheExecution(t *testing.T) {
	w := newWorld(t)
	w.write("project/hank.json", `{"hank": [`+noting("a")+`]}`)
	w.create(Request{Hank: "project/hank.json", Data: "data", Dir: "project/exec"}, untouched)
	must(t, os.Rename(w.path("project"), w.path("moved")))

	e := w.find("moved/exec")
	equal(t, "its name while the index is behind", e.ShortName(), w.path("moved/exec"))
	must(t, w.amend(Request{}.Resuming(e)))
	e = w.find("moved/exec")
	equal(t, "the hank", e.Info().Meta.HankPath, w.path("moved/hank.json"))
	equal(t, "the data", e.Info().Meta.DataPath, w.path("data"))
	equal(t, "its name", e.ShortName(), e.Info().Meta.ID)
}

func TestFindListAndDelete(t *testing.T) {
	w := newWorld(t)
	w.hank(noting("a"))
	e := w.create(usual(), untouched)
	id := e.Info().Meta.ID
	equal(t, "the folder found by a prefix", w.find(id[:10]).Info().Dir, e.Info().Dir)
	refused(t, errorOf(w.control.Find(w.ctx, "nowhere")), `the id "nowhere"`, "hankloom list")
	all, err := w.control.List(w.ctx)
	must(t, err)
	equal(t, "the list", all, []Summary{w.status(e).Summary})
	equal(t, "suggestions", w.control.SuggestExecutions(), []Suggestion{{Word: id, About: e.Info().Meta.Name}})

	w.write("exec/notes.txt", "mine")
	refused(t, e.Delete(w.ctx, false), "nothing was deleted")
	equal(t, "the workspace is there after a no", w.exists("exec/agentRoot"), true)
	must(t, e.Delete(w.ctx, true))
	left, _ := filepath.Glob(w.path("exec/*"))
	equal(t, "what is left", left, []string{w.path("exec/notes.txt")})
	equal(t, "the data", w.words("data/input.txt"), "the input")
	refused(t, errorOf(w.control.Find(w.ctx, id)), "hankloom list")
}

func TestAPoolNeedsBothItsParts(t *testing.T) {
	w := newWorld(t)
	for refusal, flags := range map[string]PoolFlags{
		"no pool is named":       {},
		"needs its shared store": {Address: "127.0.0.1:0"},
		"needs its Temporal":     {Store: w.path("store")},
	} {
		w.control.Pool = flags
		refused(t, errorOf(w.control.FindPooled(w.ctx, "any")), refusal)
	}
}
