package control

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// Execution is one execution, wherever it is. It is safe for concurrent use,
// and needs no closing: it outlasts a crash of the run and an outage of the pool.
//
// The methods down to ShowUI change nothing in it. They may be called any number of times,
// and after an error the next call tries again.
//
// An error from a method that steers is a refusal, which changed nothing and is
// permanent until the execution's state changes, unless it says that Temporal,
// the store or the disk failed. After such a failure, read Status before repeating
// a method that says it must not be called twice.
type Execution interface {
	// Info says which execution this is, and where.
	Info() Info
	// ShortName is the shortest sure way to name the execution in a command.
	ShortName() string
	// Status is where the execution stands. It needs no worker.
	Status(ctx context.Context) (Status, error)
	// Events passes on the journal's events in order. The end of ctx is no error.
	Events(ctx context.Context, span Span, each func(event.Event)) error
	// Bundle is the hank and the settings in force. Its hank has no steps until a
	// pool's worker has opened the execution.
	Bundle(ctx context.Context) (*bundle.Bundle, error)
	// Checkpoints lists the checkpoints of all timelines, oldest first.
	Checkpoints(ctx context.Context) ([]inspect.Seal, error)
	// Diff returns how the workspace changed from one point to another, and writes the patch
	// unless that is nil. With no second point it shows what led to the first.
	Diff(ctx context.Context, first, second string, patch io.Writer) ([]checkpoint.Change, error)
	// CopyOutputs copies the outputs that have passed their gates to an absolute
	// folder, and returns their paths. A file that is there already is not copied twice.
	CopyOutputs(ctx context.Context, dir string, overwrite bool) ([]string, error)
	// CatchUpOutputs is CopyOutputs that leaves out those which the folder has had, edited since or not.
	CatchUpOutputs(ctx context.Context, dir string, overwrite bool) ([]string, error)
	// Fetch brings parts of the execution up to date in Info().Dir, for the package inspect.
	Fetch(ctx context.Context, parts mirror.Parts) error
	// Logs writes what a codon's rig, agent and gate printed, attempt by attempt.
	Logs(ctx context.Context, codon string, w io.Writer) error
	// ShowUI calls show with the execution's page in the Temporal UI. If no other
	// process serves that page, ShowUI does until ctx ends, and tells show so.
	ShowUI(ctx context.Context, show func(page string, serving bool)) error

	// Pause stops the run where it is, mid-session if need be. Twice is the same as once.
	Pause(ctx context.Context) error
	// Resume ends a pause, or has a run that has stopped go on from its last seal,
	// with the request's amendments. It returns ErrFinished if nothing is left to run,
	// and ErrNotPaused if only Control.Run can go on. Twice never starts two runs.
	Resume(ctx context.Context, req Request) error
	// Next is Resume with no amendments. A LocalRun refuses it while a codon runs.
	// Under --no-autostart each call runs one more step.
	Next(ctx context.Context) error
	// Skip ends the present codon with its files as they lie, and returns its id.
	// A second call may skip the next codon.
	Skip(ctx context.Context) (codon string, err error)
	// Redo runs the last codon again, and pays for it again at each call. Only a LocalRun can.
	Redo(ctx context.Context) error
	// Cancel ends the run as failed, to be resumed from its last seal. A second call
	// does nothing, or is refused.
	Cancel(ctx context.Context) error
	// Answer settles what a step is asking, and reports whether the run goes on by
	// itself. A stopped execution keeps the answer for its next resume. The first
	// counts: another is refused, and the very same again gets ErrRepeated.
	Answer(ctx context.Context, answer api.Answer) (goesOn bool, err error)
	// Step closes jobs, and takes the execution as far as it goes without a person.
	// The jobs in its status count as handed out. Closing a job again is harmless, and closing it in another way is refused.
	Step(ctx context.Context, closings []api.Answer, w Watcher) (Status, error)
	// Rollback puts the execution back at a checkpoint, which it returns. The timeline
	// that it leaves is kept, and so is its spend. Twice is the same as once, unless the run went on.
	Rollback(ctx context.Context, to Rollback) (checkpoint.Checkpoint, error)
	// Fork makes a new execution that stands at a checkpoint, with an empty ledger,
	// where this one is: here or on a pool. This one is only read, and may be
	// running. Each call makes another, unless the request's folder has this very fork already.
	Fork(ctx context.Context, point string, req Request) (Execution, error)
	// Delete removes an execution that is not at work, and asks first unless yes is
	// set. Its data and its output folder stay. One that was interrupted can be repeated.
	Delete(ctx context.Context, yes bool) error
}

// Info says which execution something is, and where.
type Info struct {
	execution.Found
	// Page is its URL in a Temporal UI that is being served, if one is known.
	Page string
	// Hosted is set when this process runs it, and so the run stops when the process does.
	Hosted bool
}

// Rollback says where an execution goes back to.
type Rollback struct {
	// Request has the options that stay in force from there on.
	Request Request
	Point   string
	// GoOn also resumes the execution.
	GoOn bool
}

var (
	// ErrFinished means that an execution has nothing to go on with.
	ErrFinished = errors.New("no codon is left to run; roll back or redo one")
	// ErrNotPaused means that no process holds a local execution paused, so that it takes Control.Run to go on.
	ErrNotPaused = errors.New("the execution is not paused")

	errNotHosted  = errors.New("only the process that runs the execution can do that")
	errNotDeleted = errors.New("nothing was deleted; pass -y to delete without being asked")
)

func errNotRunning(id string) error {
	return fmt.Errorf("the execution %s is not running; \"hankloom status\" shows where it stands", id)
}
