package worker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

func TestAllowedPaths(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	writeFile(t, filepath.Join(root, "hanks", "a.json"), "")
	writeFile(t, filepath.Join(root, "hanks-private", "b.json"), "")
	must(t, os.Symlink("../hanks-private", filepath.Join(root, "hanks", "out")))
	must(t, os.Symlink("hanks", filepath.Join(root, "in")))
	o := Options{Name: "A", WorkDir: root, Allow: []string{"hanks", "https://user:secret@git.test/team/"}}

	for path, want := range map[string]string{"hanks/a.json": "hanks/a.json", "in/a.json": "hanks/a.json", "hanks/new/dir": "hanks/new/dir"} {
		got, err := allowedPath(o, "hank", path)
		must(t, err)
		equal(t, path, got, filepath.Join(root, want))
	}
	for _, path := range []string{"hanks-private/b.json", "hanks/../hanks-private", "hanks/out/b.json", "hanks/out/new", root} {
		_, err := allowedPath(o, "data", path)
		wantRefusal(t, err, "", "the data "+path+" is outside what the worker A allows")
		equal(t, "the error shows the URL's password", strings.Contains(err.Error(), "secret"), false)
	}

	o.Allow = []string{"https://git.test/team/"}
	must(t, allowURL(o, "https://git.test/team/hanks"))
	wantRefusal(t, allowURL(o, "https://git.test/other/hanks"), "", "--allow and a prefix of that URL")
}

func TestAnArgumentOpensOnOneWorkerAndRunsOnAnother(t *testing.T) {
	p := newTestPool(t)
	argument := api.Argument{Hank: ".", Data: "data", Output: "out", MaxCost: 2.5}
	opened, err := p.worker(Options{Name: "A", TaskQueue: "reports"}).openArgument("one", argument)
	must(t, err)
	equal(t, "the name", opened.Name, "Report")

	// From here on the store is all that counts.
	must(t, os.RemoveAll(filepath.Join(p.workDir, "data")))
	must(t, os.Remove(filepath.Join(p.workDir, "hank.json")))
	b := p.worker(Options{Name: "B"})
	again, err := b.openArgument("one", argument)
	must(t, err)
	equal(t, "the name when Open is repeated", again.Name, "Report")

	b.do(claimOf("one"), func(h *execution.Handle) {
		equal(t, "the id", h.Meta.ID, "one")
		equal(t, "the task queue", h.Meta.TaskQueue, "reports")
		equal(t, "the worker", h.Record.Current().Worker, "B")
		equal(t, "the data", readFile(t, h.Dir.Input(), "input.txt"), "the input")
		frozen, err := h.Bundle(t.Context(), h.Record.Current().Bundle)
		must(t, err)
		equal(t, "the step", frozen.Hank.Steps[0].ID, "a")
		equal(t, "the cap", frozen.Settings.MaxDollars, 2.5)
		equal(t, "the output", frozen.Settings.Output, filepath.Join(p.workDir, "out"))
	})
}

func TestABadArgumentFailsTheRun(t *testing.T) {
	p := newTestPool(t)
	w := p.worker(Options{Name: "A"})
	outside := t.TempDir()
	writeFile(t, filepath.Join(p.workDir, "broken.json"), `{"hank": [secret-token]}`)
	for want, argument := range map[string]api.Argument{
		"the hank " + outside + " is outside":   {Hank: outside},
		"the data " + outside + " is outside":   {Hank: "hank.json", Data: outside},
		"the output " + outside + " is outside": {Hank: "hank.json", Output: outside},
		"has no file or folder":                 {Hank: "hank.json", Data: "missing"},
		`"hankloom validate" says why`:          {Hank: "broken.json"},
		"The store does not have this hank":     {},
	} {
		_, err := w.openArgument("one", argument)
		wantRefusal(t, err, protocol.RunFailed, want)
		equal(t, "the error quotes the file", strings.Contains(err.Error(), "secret-token"), false)
	}
}

func TestAnExecutionHasOneWorkflow(t *testing.T) {
	w := newTestPool(t).worker(Options{})
	claim := w.create("one")
	_, err := w.open(t.Context(), task{workflow: "two"}, protocol.OpenInput{Execution: claim.Execution})
	wantRefusal(t, err, protocol.RunFailed, "belongs to the workflow one")
}
