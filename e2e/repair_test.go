package e2e

import (
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

func TestRepairedCodonCanBeContinued(t *testing.T) {
	w := newWorld(t)
	w.serve(func(r fakeapi.Request) fakeapi.Reply { return doing(r, `echo no input > "$HANK_PROBLEM_FILE"`) })
	w.hank(codon("a", `"accept": {"files": ["a.md"]}, "onFailure": "block"`), continuing("b"))
	w.run(3, line()...)
	w.write("exec/agentRoot/a.md", "mine")
	w.run(0, "release", "exec", "a")
	w.run(0, line()...)
}

func TestSentinelHearsThatARepairedCodonCompleted(t *testing.T) {
	w := newWorld(t)
	w.serve(watchedSigning)
	w.hank(codon("a", watchedBy(onCompletion), output("s0.md", ""), `"accept": {"files": ["a.md"]}, "onFailure": "block"`))
	w.run(3, line()...)
	w.write("exec/agentRoot/a.md", "mine")
	w.run(0, "release", "exec", "a")
	w.run(0, line()...)
	equal(t, "the output", w.read("out/s0.md"), "|a false\n|a false\n|a true\n")
}

func TestRefusedWorkIsDoneAgainWithTheReasons(t *testing.T) {
	w := newWorld(t)
	api := w.serve(func(r fakeapi.Request) fakeapi.Reply {
		if strings.Contains(r.Prompt, "refused") {
			return doing(r, `cp out.json first.json; echo '{"total": 3}' > out.json; echo x > notes.md`)
		}
		return doing(r, `echo '{"total": "three"}' > out.json; touch notes.md`)
	})
	w.write("total.schema.json", `{"properties": {"total": {"type": "number"}}}`)
	w.hank(codon("a", output("*.json", ""),
		`"accept": {"files": ["*.md"], "schemas": {"out.json": "total.schema.json"}, "run": "grep -q 3 out.json || { echo the total is wrong; exit 1; }"}`))
	w.run(0, line()...)
	equal(t, "conversations", starts(api), words("a a"))
	says(t, api.Requests()[2].Prompt, "the total is wrong", "*.md matches no file", "out.json: ", "number")
	says(t, w.read("out/first.json"), "three")
	equal(t, "seals", w.seals("exec"), words("error:a completed:a"))
}

func TestProblemBlocksUntilItIsRepaired(t *testing.T) {
	w := newWorld(t)
	api := w.serve(func(r fakeapi.Request) fakeapi.Reply {
		return doing(r, `cp inputs/rates.csv out.csv || echo rates.csv is missing > "$HANK_PROBLEM_FILE"`)
	})
	w.hank(codon("a", output("out.csv", ""), `"accept": {"files": ["out.csv"]}, "onFailure": "block", "repair": {"scope": ["inputs/**"]}`))
	says(t, w.run(3, line()...), "a is blocked", "rates.csv is missing", "hankloom release")
	says(t, api.Requests()[0].Prompt, "HANK_PROBLEM_FILE")
	says(t, w.run(3, line()...), "a is blocked")
	says(t, w.run(1, "approve", "exec", "a"), "but for release")
	says(t, w.run(1, "release", "exec", "b"), "which are: a")

	w.write("exec/agentRoot/inputs/rates.csv", "1.1")
	w.write("exec/agentRoot/out.csv", "forged")
	says(t, w.run(1, "release", "exec", "a"), "out.csv", "outside the scope")
	// A live run refuses it too.
	live := w.start(line("--wait")...)
	live.awaitText("Resuming")
	says(t, w.run(1, "release", "exec", "a"), "out.csv", "outside the scope")
	w.startProgram("rm", "exec/agentRoot/out.csv").wait(0)
	w.run(0, "release", "exec", "a", "--note", "supplied")
	live.wait(0)
	equal(t, "the output", w.read("out/out.csv"), "1.1")
	equal(t, "conversations", starts(api), words("a a"))
}

func TestBlocksBecomeStopOnly(t *testing.T) {
	w := newWorld(t)
	api := w.serve(signing)
	impossible := func(limit string) {
		w.hank(codon("kept"), codon("b", `"accept": {"run": "test -e $WORLD/possible", "retries": 0}, "onFailure": "block", "repair": {"limit": `+limit+`}`))
	}
	impossible("0")
	says(t, w.run(3, "hank.json", "data", "-e", "zero"), "stop-only")

	impossible("1")
	omits(t, w.run(3, line()...), "stop-only")
	says(t, w.run(0, "release", "exec", "b"), "hankloom resume")
	says(t, w.run(3, line()...), "stop-only", "--force")
	says(t, w.run(1, "release", "exec", "b"), "stop-only")
	w.write("possible", "")
	w.run(0, "release", "exec", "b", "--force")
	w.run(0, line()...)
	equal(t, "conversations, of which the last repair needed none", starts(api)[2:], words("kept b b"))
	equal(t, "the work", words(w.read("exec/agentRoot/log.txt")), words("kept b b"))
}
