package activities

import (
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	. "github.com/hankloom/hankloom/internal/testing/runtest"
)

func TestTheMainWorkspaceIsMergedOnceThroughResumes(t *testing.T) {
	t.Parallel()
	step := forEach("seq 2", command("c", "echo $HANK_ITEM >> rows"))
	b := newBench(t, strings.Replace(step, "{", `{"merge": {"union": ["./rows"]},`, 1), Setup{})
	resume := func() {
		b.reset(b.now().Head.State)
		in := b.fork()
		in.Resumes = true
		in.Restore = true
		do(b, protocol.StartBranches, in)
	}
	do(b, protocol.StartBranches, b.fork())
	b.runBranch(0)
	b.Write("rows", "server\n")
	resume()
	b.runBranch(1)
	twice(b, protocol.MergeBranches, b.Ref("each"))
	resume()
	do(b, protocol.MergeBranches, b.Ref("each"))
	Equal(t, b.Read("rows"), "server\n1\n2\n")
}

func TestFailedWorkInABranchIsSetAside(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*protocol.SealInput){
		"ignored": func(in *protocol.SealInput) {
			in.Type = event.ErrorCheckpoint
			in.Outcome.Failure = &event.Failure{Message: "no"}
			in.Ignored = true
		},
		"skipped after a failure": func(in *protocol.SealInput) { in.Type = event.SkippedCheckpoint },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, forEach("echo good; echo bad", command("c", `echo x > $HANK_ITEM; test $HANK_ITEM = good || ! rm kept`)), Setup{})
			b.Write("kept", "0")
			do(b, protocol.StartBranches, b.fork())
			b.runBranch(0)

			ref := b.inBranch(1)
			last := completion(ref)
			last.Next.Files = ref.From
			_ = fails(b, protocol.Command, ref, protocol.AttemptFailed)
			failure := protocol.Outcome{Failure: &event.Failure{Message: "no"}}
			failed := do(b, protocol.Seal, protocol.SealInput{StepRef: ref, Type: event.ErrorCheckpoint, Outcome: failure})
			last.Attempt++
			last.From = failed.Files
			change(&last)
			files := do(b, protocol.Seal, last).Files
			Equal(t, do(b, protocol.Seal, last).Files, files)
			Equal(t, ReadFile(t, b.Handle.Dir.BranchDir(ref.Branch.DirName()).Workspace()+"/bad"), Absent)

			do(b, protocol.EndBranch, protocol.FinishInput{StepRef: ref})
			do(b, protocol.MergeBranches, b.Ref("each"))
			Equal(t, []string{b.Read("good"), b.Read("bad"), b.Read("kept")}, []string{"x\n", Absent, "0"})
			inGit, err := b.Handle.Repo.Checkpoint(files.Checkpoint)
			Must(t, err)
			entries, _, err := b.Handle.Repo.Select(inGit.Snapshot, []string{"bad"})
			Must(t, err)
			Equal(t, len(entries), 1)
		})
	}
}
