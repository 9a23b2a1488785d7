package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

func TestValidatePrintsThePlan(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "HANKWEAVE_SERVICE_TOKEN=do-not-show", "HANKWEAVE_REGION=north")
	w.hankWithBudget(`{"maxDollars": 10, "allocation": "proportional", "shares": {"a": 0.5, "l": 0.3}}`,
		codon("a"), loop("l", 3, "", codon("b", `"budget": {"maxOutputTokens": 900}`)), codon("c"))
	before := w.files(".")
	out := w.run(0, "hank.json", "data", "--validate")
	says(t, strings.Join(words(out), " "),
		"├─ a builtin anthropic/claude-haiku-4-5", "├─ l × 3 loop │ └─ b builtin",
		"the hank $10.00 - proportional a $5.00 - complete l $3.00 - shared b $3.00 - complete 900 output tokens c $2.00",
		"REGION every agent north", "SERVICE_TOKEN every agent (hidden)", "hank.json:2:", "hank[1].codons[0]",
		"ANTHROPIC_API_KEY is not set", "GOOD TO RUN! 3 codons, 1 loop")
	omits(t, out, "do-not-show")
	equal(t, "the verb's report", w.run(0, "validate"), out)
	equal(t, "files", w.files("."), before)
	equal(t, "the home was made", w.exists("home/.hankloom"), false)
}

func TestFlagsThatNameNothingToRunPrintHelp(t *testing.T) {
	w := newWorld(t)
	w.hank(codon("a"))
	says(t, w.run(0), "Usage:")
	says(t, w.run(0, "-n", "-o", "out"), "Usage:")
}

func TestBadInputExitsWithOneAndNoTrace(t *testing.T) {
	w := newWorld(t)
	w.write("hank.json", "{\n  \"hank\": [}")
	out := w.run(1, line()...)
	says(t, out, "hank.json:2:12")
	omits(t, out, "goroutine")
}

func TestManagedExecutionsAreMatchedOnHankAndData(t *testing.T) {
	w := newWorld(t)
	w.serve(signing)
	// The data holds the hank, its prompt and the outputs, none of which is data.
	w.write("data/hank.json", `{"hank": [`+codon("a", `"promptFile": "a.md"`, output("log.txt", ""))+`]}`)
	w.write("data/a.md", "codon:a")
	w.write("data/rehearsal.json", `{"codons": {"a": [{"write": {"log.txt": "a"}}]}}`)
	w.hank(codon("b"))
	executions := func(want int, args ...string) string {
		t.Helper()
		out := w.run(0, args...)
		equal(t, fmt.Sprint("executions after ", args), len(report[[]control.Summary](w, "list")), want)
		return out
	}
	executions(1, "data", "-o", "data/out")
	must(t, os.Chtimes(w.path("data/input.txt"), time.Time{}, time.Unix(1, 0)))
	executions(1, "data")
	w.write("data/a.md", "codon:a again")
	says(t, executions(2, "data", "-o", "data/out"), "does not answer the request", "a.md")
	executions(3, "data", "--rehearse")
	executions(4, "hank.json", "data")
	executions(5, "data", "-n")
	w.write("data/input.txt", "other input\n")
	says(t, executions(6, "data"), "The data has changed since")
	says(t, executions(5, "data", "--cleanup", "-y"), "Deleted")
}

func TestChoosingAFolder(t *testing.T) {
	w := newWorld(t)
	w.serve(signing)
	w.hank(codon("a", output("log.txt", "test -e pass")))
	w.run(1, line()...)

	says(t, w.run(1, line("-n")...), "--start-new --force")
	says(t, w.run(1, line("--rehearse")...), "a real one")
	says(t, w.run(1, "hank.json", "data", "-e", "data"), "is the data itself")
	says(t, w.run(1, "hank.json", "data", "-e", "hank.json"), "is a file")
	w.write("data/input.txt", "changed")
	says(t, w.run(1, "-e", "exec"), "--force")
	says(t, w.run(1, "-e", "exec", "--force"), "still owed", "keep what they made from the old data")

	w.write("exec/agentRoot/pass", "")
	w.run(0, line("-n", "-f", "--no-wipe")...)
	equal(t, "the kept workspace", w.read("out/log.txt"), "a\na\n")
	says(t, w.run(1, line("-n", "-f")...), ".hankweave.backup-")
	kept, _ := filepath.Glob(w.path("exec/.hankweave.backup-*/agentRoot/pass"))
	equal(t, "backups with a person's file", len(kept), 1)
	equal(t, "the wiped workspace", w.read("exec/agentRoot/log.txt"), "a\n")

	w.write("theirs/.hankweave/execution-meta.json", `{"version": "1.1.0", "hankweaveVersion": "0.10.0"}`)
	says(t, w.run(1, "-e", "theirs"), "made by Hankweave")

	w.write("exec/notes.txt", "mine")
	says(t, w.run(1, "cleanup", "exec"), "nothing was deleted")
	w.run(0, "cleanup", "exec", "-y")
	equal(t, "what is left", w.files("exec"), map[string]string{"notes.txt": "mine"})
	equal(t, "the data", w.read("data/input.txt"), "changed")
}

func TestKindsOfInput(t *testing.T) {
	w := newWorld(t)
	w.hank(codon("a", rig("cat read_only_data_source/* > seen.txt; find read_only_data_source -type l | wc -l | tr -d ' ' >> seen.txt")))
	for i, c := range []struct{ args, want string }{
		{"data/input.txt", "the input\n1\n"},
		{"data --copy", "the input\n0\n"},
		{"--input typed", "typed0\n"},
		{"- < data/input.txt", "the input\n0\n"},
	} {
		dir := fmt.Sprint("exec", i)
		w.startProgram("sh", "-c", "hankloom hank.json --rehearse -e "+dir+" "+c.args).wait(0)
		equal(t, c.args, w.read(dir+"/agentRoot/seen.txt"), c.want)
	}
}

func TestOutputs(t *testing.T) {
	w := newWorld(t)
	w.serve(func(r fakeapi.Request) fakeapi.Reply {
		return doing(r, "mkdir -p site; echo new > report.md; echo same > same.txt; echo page > site/index.html")
	})
	w.hank(codon("a", `"outputFiles": [{"copy": ["report.md", "same.txt", "site", "*.pdf"]}]`))
	w.write("out/report.md", "old\n")
	w.write("out/same.txt", "same\n")
	says(t, w.run(0, line()...), "is not empty", `"*.pdf" of a matched nothing`)
	files := w.files("out")
	for name, content := range files {
		if strings.HasPrefix(name, "report_1_") && strings.HasSuffix(name, ".md") {
			delete(files, name)
			files["numbered"] = content
		}
	}
	equal(t, "outputs", files, map[string]string{"report.md": "old\n", "numbered": "new\n", "same.txt": "same\n", "site/index.html": "page\n"})

	w.run(0, line("-n", "-f", "--overwrite-output")...)
	equal(t, "the overwritten file", w.read("out/report.md"), "new\n")

	says(t, w.run(0, "hank.json", "data", "-e", "kept"), "Output: report.md", "-o FOLDER")
	w.run(0, "resume", "kept", "-o", w.path("later"))
	equal(t, "outputs taken later", len(w.files("later")), 3)
}

func TestUsersTextStaysText(t *testing.T) {
	w := newWorld(t)
	const id, dir = "../it's $(touch pwned) \x1b[2J", "exec ü?#%41 'x'"
	w.serve(func(r fakeapi.Request) fakeapi.Reply {
		reply := doing(r, "echo made > made.txt")
		reply.Text = "\x1b]0;title\x07"
		return reply
	})
	w.hank(codon(id, `"checkpointedFiles": ["*.txt"]`))
	out := w.run(0, "hank.json", "data", "-e", dir)
	says(t, out, `\x1b[2J`, `\x1b]0;title\a`)
	omits(t, out+w.run(0, "status", dir)+w.run(0, "checkpoints", dir), "\x1b")
	equal(t, "transcripts", w.transcripts(dir), 1)
	equal(t, "changes", report[[]checkpoint.Change](w, "diff", dir, id), []checkpoint.Change{{Path: "made.txt", Kind: "added"}})
	equal(t, "a file from a shell write", all[event.FileUpdated](w.journal(dir))[0].Content, "made\n")
	says(t, w.temporal(dir).labels()[1], `\[2J`)
}

func TestUIShowsTheRunLater(t *testing.T) {
	w := newWorld(t)
	w.serve(signing)
	w.hank(codon("a", rig("true")), loop("l", 2, "", codon("b")), codon("c", output("log.txt", "true")))
	w.run(0, line()...)
	f := w.temporal("exec")
	equal(t, "activities", f.labels(), []string{
		"Load the plan", "Rig a", "Seal a: rig-setup", "Session a: a", "Seal a: completed",
		"Session b#0: b", "Seal b#0: completed", "Iteration l: round 1 done",
		"Session b#1: b", "Seal b#1: completed", "Iteration l: round 2 done",
		"Session c: c", "Seal c: completed", "Gate c", "Export c", "Finish completed",
	})

	_, page := get(t, f.page, "")
	says(t, page, "<html")
	api := strings.Replace(f.page, "/namespaces/", "/api/v1/namespaces/", 1)
	_, description := get(t, api, "")
	says(t, description, "WORKFLOW_EXECUTION_STATUS_COMPLETED")
	status, _ := get(t, api, "rebound.example")
	equal(t, "the answer to a foreign Host", status, http.StatusForbidden)
	f.close()
}

func TestSecondProcessIsRefusedAndCanAttach(t *testing.T) {
	w := newWorld(t)
	w.serve(signing)
	w.hank(codon("a"), codon("b", rig(until(w.path("go")))))
	first := w.start(line()...)
	first.awaitText("Rig operation")
	for _, args := range [][]string{line(), line("-n", "-f"), words("rollback exec --to a"), words("cleanup exec -y")} {
		says(t, w.run(1, args...), fmt.Sprint("process ", first.cmd.Process.Pid), "hankloom attach")
	}
	equal(t, "the state", report[control.Status](w, "status", "exec").State, event.Running)
	watcher := w.start("attach", "exec")
	watcher.awaitText("✓ a completed")
	w.write("go", "")
	first.wait(0)
	says(t, watcher.wait(0), "✓ b completed", "Finished.")
}

func TestNewerFormatsAreRefused(t *testing.T) {
	w := newWorld(t)
	w.hank(codon("a", output("x", "false")))
	w.run(1, line("--rehearse")...)
	const meta, db = "exec/.hankweave/execution-meta.json", "exec/.hankweave/temporal/temporal.db"
	setUserVersion := func() { w.sqlite(db, "PRAGMA user_version = 2") }
	for _, change := range []func(){
		setUserVersion,
		func() { w.write("exec/.hankweave/store/format", "2\n") },
		func() { w.write(meta, strings.Replace(w.read(meta), `"format": 1`, `"format": 2`, 1)) },
	} {
		change()
		events := w.read("exec" + journalFile)
		says(t, w.run(1, "resume", "exec"), "has format 2", "upgrade Hankloom")
		equal(t, "the journal", w.read("exec"+journalFile), events)
	}
	var stored struct{ Hankloom struct{ Format int } }
	must(t, json.Unmarshal([]byte(w.read(meta)), &stored))
	equal(t, "the format after the refusal", stored.Hankloom.Format, 2)
}

func TestRunOutlivesTheReaderOfItsOutput(t *testing.T) {
	w := newWorld(t)
	w.serve(signing)
	w.hank(codon("a"), codon("b", output("log.txt", "")))
	p := w.startProgram("sh", "-c", "hankloom "+strings.Join(line(), " ")+" | head -n 1")
	defer p.signal(syscall.SIGKILL)
	p.wait(0)
	equal(t, "the output", w.read("out/log.txt"), "a\nb\n")
}
