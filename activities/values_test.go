package activities

import (
	"os"
	"testing"

	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	. "github.com/hankloom/hankloom/internal/testing/runtest"
)

func TestAnItemIsTextInPathsAndEnv(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	child := command("c", `cp "in-$HANK_ITEM" "$NAME"; echo other > a.out`, `"env": {"NAME": "<%ITEM%>.out"}`,
		`"rigSetup": [{"type": "copy", "copy": {"from": "seed", "to": "in-<%ITEM%>"}}]`, `"outputFiles": [{"copy": ["<%ITEM%>.out"]}]`)
	b := newBench(t, forEach(`echo '[ab]'`, child), Setup{Files: map[string]string{"seed": "seed"}, Settings: bundle.Settings{Output: out}})
	do(b, protocol.StartBranches, b.fork())
	ref := b.inBranch(0)
	do(b, protocol.Load, protocol.LoadInput{Execution: "test", Run: ref.Run, Branch: ref.Branch})
	do(b, protocol.Rig, ref)
	do(b, protocol.Command, ref)
	ref.From = do(b, protocol.Seal, completion(ref)).Files
	Equal(t, do(b, protocol.Export, protocol.OutputInput{StepRef: ref, Next: done(ref)}), 1)
	Equal(t, ReadFile(t, out+"/[ab].out"), "seed")
}

func TestAValueThatLeavesTheWorkspaceFailsBeforeTheAgentStarts(t *testing.T) {
	t.Parallel()
	child := Codon("c", `"when": "true"`, `"accept": {"files": ["<%ITEM%>.md"]}`)
	b := newBench(t, forEach("echo ../up", child), Setup{})
	do(b, protocol.StartBranches, b.fork())
	ref := b.inBranch(0)
	do(b, protocol.Load, protocol.LoadInput{Execution: "test", Run: ref.Run, Branch: ref.Branch})
	Equal(t, do(b, protocol.When, protocol.StepInput{StepRef: ref}).Passed, true)
	refusal := fails(b, protocol.Session, protocol.SessionInput{StepRef: ref}, protocol.AttemptFailed)
	Contains(t, refusal.Message(), `accept.files of c, "<%ITEM%>.md" becomes "../up.md", which leads out of the workspace`)
	Equal(t, len(Events[event.CodonStarted](b.Execution)), 0)
}

func TestAFoldersNameLeavesWhatALaterStepExports(t *testing.T) {
	t.Parallel()
	archiving := Codon("a", `"archiveOnSuccess": ["site", "globbed/**", "any*/", "named.txt"]`)
	later := command("ship", "true", `"outputFiles": [{"copy": ["site/www", "!**/*.tmp", "globbed", "anywhere", "*.txt"]}]`)
	b := newBench(t, archiving+","+later, Setup{})
	archived := []string{"anywhere/a", "globbed/a", "named.txt", "site/notes", "site/www/x.tmp"}
	for _, name := range append(archived, "site/www/index.html") {
		b.Write(name, "text")
	}
	do(b, protocol.Seal, completion(b.Ref("a")))
	do(b, protocol.Archive, protocol.StepInput{StepRef: b.Ref("a"), Next: done(b.Ref("a"))})
	Equal(t, Only[event.ArchiveCompleted](b.Execution).ArchivedPaths, archived)
	Equal(t, b.Read("site/www/index.html"), "text")
}

func TestAnEndlessItemsFromIsEnded(t *testing.T) {
	t.Parallel()
	for run, want := range map[string]string{
		"yes":                   "more than 10,000 items",
		"cat /dev/zero":         "more than 32 KiB",
		"yes ''":                "blank lines",
		"seq 10001; sleep 9999": "more than 10,000 items",
	} {
		b := newBench(t, forEach(run, command("c", "true")), Setup{})
		in := b.fork()
		Contains(t, fails(b, protocol.StartBranches, in, protocol.AttemptFailed).Message(), want)
		log, err := os.Stat(b.Handle.Dir.Log(in.Run, "each", 1, "command"))
		Must(t, err)
		Equal(t, log.Size() < 2<<20, true)
	}
}
