package e2e

import (
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/hankloom/hankloom/internal/testing/agenttest"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

// stop is a place at which a release has left an execution, and what is left to do from there.
//
// The archives in testdata/releases were made from these. So add stops, but change none.
type stop struct {
	name string
	// harness is that of the codon "work". Empty is the built-in one.
	harness string
	// middle is the steps between the common beginning and end of the hank.
	middle []string
	// exports gives the run an output folder. That is one of the stored settings, so moving the
	// execution amends it. The others go on with the very bundle that the release stored.
	exports bool
	// pooled also puts it in the pool's archive.
	pooled bool

	// signal is sent at the model call named by heldCall, or when a command reaches stall.
	signal   syscall.Signal
	heldCall string
	// exit is the status with which the release then exits.
	exit int

	// approve is the step that waits for a person.
	approve string
	// callsLeft are the model calls that a later build must make, in the form of callName.
	callsLeft string
	// workers, completed and notes are what the middle adds to the whole run: the codons that
	// write a file, the steps that succeed, and the lines of rigs, gates and effects.
	workers, completed, notes string
}

const (
	lastCalls = "last:0 last:1 last:2"
	// stall holds a command until it is run by a later build.
	stall = `touch "$WORLD/stalled"; ` + untilRestart + "; "
)

var stops = []stop{
	{
		name: "builtin", middle: []string{riggedWork()}, pooled: true,
		signal: syscall.SIGINT, heldCall: "work:1", exit: 130,
		callsLeft: "work:1 work:2 " + lastCalls, workers: "work", completed: "work", notes: "rig-work",
	},
	{
		// The agent programs are killed, so that no snapshot holds their transcripts. See blankProgramsText.
		name: "claude", harness: "claude", middle: []string{riggedWork(`"harness": "claude", "tools": ["Bash"]`)}, exports: true,
		signal: syscall.SIGKILL, heldCall: "work:1", exit: -1,
		callsLeft: "work:1 work:2 " + lastCalls, workers: "work", completed: "work", notes: "rig-work",
	},
	{
		name: "codex", harness: "codex", middle: []string{on("gpt-5.6", riggedWork(`"harness": "codex"`))},
		signal: syscall.SIGKILL, heldCall: "work:1", exit: -1,
		callsLeft: "work:1 work:2 " + lastCalls, workers: "work", completed: "work", notes: "rig-work",
	},
	{
		name: "branches", pooled: true,
		middle: []string{step("forEach", "each", `"items": ["p", "q"], "maxConcurrency": 1`, holding(
			shell("tell", note("tell-$HANK_ITEM"), `"once": true`),
			strings.Replace(codon("work"), "codon:work", "codon:work-<%ITEM%>", 1),
		))},
		signal: syscall.SIGKILL, heldCall: "work-q:1", exit: -1,
		callsLeft: "work-q:1 work-q:2 " + lastCalls, workers: "work-p work-q",
		completed: "tell#0 work#0 tell#1 work#1", notes: "tell-p tell-q",
	},
	{
		name: "rig", middle: []string{codon("work", rig(stall+note("rig-work")))},
		signal: syscall.SIGKILL, exit: -1,
		callsLeft: "work:0 work:1 work:2 " + lastCalls, workers: "work", completed: "work", notes: "rig-work",
	},
	{
		name: "gate", middle: []string{shell("check", "true", output("first.txt", stall+note("gate-check")))},
		signal: syscall.SIGTERM, exit: 143,
		callsLeft: lastCalls, completed: "check", notes: "gate-check",
	},
	{
		name: "approval", middle: []string{signOff()}, exports: true, pooled: true, exit: 3,
		approve: "sign", callsLeft: lastCalls, completed: "sign",
	},
	{name: "finished", pooled: true},
}

func riggedWork(members ...string) string {
	return codon("work", append(members, rig(note("rig-work")))...)
}

// note is a command that leaves a line outside the workspace, where no restore takes it back.
func note(line string) string { return `echo ` + line + ` >> "$WORLD/notes-$HANK_PARAM_STOP"` }

// writeHank gives each stop a sealed rig, a passed gate and an effect before its own steps.
func (s stop) writeHank(w *world) {
	first := []string{
		codon("first", `"harness": "builtin"`, rig(note("rig-first")), output("first.txt", note("gate-first"))),
		shell("send", note("send"), `"once": true`),
	}
	last := shell("gather", "cat read_only_data_source/input.txt *.txt > all", output("all", ""))
	steps := slices.Concat(first, s.middle, []string{codon("last", `"harness": "builtin"`), last})
	w.write("hank.json", `{"params": {"stop": {"default": "`+s.name+`"}}, "globalSystemPromptText": "`+s.label()+`",
		"hank": [`+strings.Join(steps, ",\n")+`]}`)
}

// label is in the system prompt of every call, to tell apart the executions of a pool.
func (s stop) label() string { return "stop:" + s.name + "." }

func (s stop) owns(r fakeapi.Request) bool { return strings.Contains(r.System, s.label()) }

func (s stop) installHarness(w *world) {
	switch s.harness {
	case "claude":
		w.withClaude()
	case "codex":
		w.env = append(w.env, "HANKLOOM_CODEX="+agenttest.Codex(w.t))
	}
}

func pooledStops() []stop {
	return slices.DeleteFunc(slices.Clone(stops), func(s stop) bool { return !s.pooled })
}

// writingTwice has each codon write two lines to a file of its own, in three calls.
func writingTwice(r fakeapi.Request) fakeapi.Reply {
	id := codonOf(r)
	return doing(r, "echo "+id+"-0 >> "+id+".txt", "echo "+id+"-1 >> "+id+".txt")
}

// callName is a call's codon, and how many finished commands its conversation holds.
func callName(r fakeapi.Request) string { return codonOf(r) + ":" + strconv.Itoa(stepsDone(r)) }

// releaseReports are the verbs whose output an archive keeps, as the release printed it.
var releaseReports = words("status cost checkpoints logs")

func (s stop) reportFile(verb string) string { return "reports/" + s.name + "-" + verb + ".json" }

// printed is a verb's standard output under --json.
func (w *world) printed(args ...string) string {
	w.t.Helper()
	p := w.start(append(args, "--json")...)
	p.wait(0)
	return p.stdout.String()
}
