package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/storage/objects"
	"github.com/hankloom/hankloom/internal/sys/proc"
)

// Errors of a Host or a Remote.
var (
	// ErrElsewhere means that this worker will not take the execution now.
	ErrElsewhere = errors.New("the execution must go to another worker")
	// ErrTakenOver means that another activity or worker has the execution.
	ErrTakenOver = errors.New("the execution has been taken over")
)

// Host is the worker that activities run on.
type Host interface {
	// Enter gives the caller an execution, or one of its branches, to itself until it calls leave. Temporal
	// can start an activity before the last has heard that it is over, so the
	// Host stops a caller that is in the way, with ErrTakenOver.
	Enter(ctx context.Context, claim protocol.Claim, stop context.CancelCauseFunc) (site *Site, leave func(), err error)
}

// CheckClaim refuses a branch whose run is over.
func CheckClaim(c protocol.Claim, t record.Current) error {
	if c.Branch == nil || (t.Run == c.Run && t.Owner == c.Branch.Owner && t.Ended == "") {
		return nil
	}
	return protocol.Abandonment()
}

// Site is an execution, or a branch of one, that is open on this worker.
type Site struct {
	ID     string // of its workflow
	Dir    execution.Dir
	Record *record.Record
	Repo   *checkpoint.Repo
	Store  objects.Store
	// Commands runs rigs and gates, and keeps what they leave in the background.
	Commands  *proc.Group
	Processes *os.File // see agent.Request.Hold
	// Remote is nil for a local execution, whose folder is its only copy.
	Remote Remote
	// Missing are paths that no snapshot holds, and that stayed on the last worker.
	Missing []string
	// BranchDir is the folder of a branch, and Ended is set when that needs its site no more.
	BranchDir string
	Ended     bool
	// StopBranches ends the work of every branch, and returns when none can spend.
	StopBranches func(context.Context) error
	Shared       *Shared
}

// Shared is what the sites of one execution have in common.
type Shared struct {
	bundles sync.Map // id to *bundle.Bundle
	forks   sync.Map // snapshot to its forkState
	// manifest is held to change the archive's.
	manifest sync.Mutex
}

// work has the workspace and the conversations.
func (s *Site) work() execution.Dir { return s.Dir.BranchDir(s.BranchDir) }

// Remote is an execution's copy in a pool's shared store.
type Remote interface {
	// Push brings the copy up to date, or fails with ErrTakenOver.
	Push(ctx context.Context) error
	// Charged is Push after a model call, which reaches the ledger even after a takeover.
	Charged(ctx context.Context, call record.Entry) error
	// Await returns, in a branch, when the execution's own record meets a
	// condition. It gives ErrElsewhere on a worker that is draining.
	Await(ctx context.Context, met func(whole *record.Record) bool) error
	// Gather brings in what branches have done on other workers.
	Gather(ctx context.Context) error
	// Refresh brings in the calls that other workers have reported.
	Refresh(ctx context.Context) error
	// Follow has a log pushed as it grows.
	Follow(path string)
	// Fetch puts a bundle in the site's store.
	Fetch(ctx context.Context, bundle string) error
	// Output checks that this worker may write to a folder, and returns the worker's name.
	Output(dir string) (string, error)
	// Vacate gives up the execution's slot and folder when the activity ends.
	Vacate()
}

func (s *Site) load(ctx context.Context, id string) (*bundle.Bundle, error) {
	if b, ok := s.Shared.bundles.Load(id); ok {
		return b.(*bundle.Bundle), nil
	}
	if s.Remote != nil {
		if err := s.Remote.Fetch(ctx, id); err != nil {
			return nil, fmt.Errorf("fetch the stored hank: %w", err)
		}
	}
	b, err := bundle.Load(ctx, s.Store, id)
	if err == nil {
		s.Shared.bundles.Store(id, b)
	}
	return b, err
}

func (s *Site) push(ctx context.Context) error {
	if s.Remote == nil {
		return nil
	}
	return s.Remote.Push(ctx)
}

func (s *Site) gather(ctx context.Context) error {
	if s.Remote == nil {
		return nil
	}
	return s.Remote.Gather(ctx)
}

func (s *Site) refresh(ctx context.Context) error {
	if s.Remote == nil {
		return nil
	}
	return s.Remote.Refresh(ctx)
}

// save puts the files as they lie, with the conversation, where another worker finds them.
func (s *Site) save(ctx context.Context) error {
	if s.Remote == nil {
		return nil
	}
	saved, err := s.Repo.Snapshot(ctx, "save point", nil)
	if err != nil {
		return fmt.Errorf("snapshot the workspace: %w", err)
	}
	if err := s.Record.Update(func(t *record.Current) { t.Saved, t.Unsaved = saved.ID, saved.Omitted }); err != nil {
		return err
	}
	return s.Remote.Push(ctx)
}

// counted returns when a branch that shares a dollar cap knows all that was spent up to one of its calls.
func (s *Site) counted(ctx context.Context, limits budget.Limits, call record.Entry) error {
	if s.Remote == nil || !slices.ContainsFunc(limits.Pools, func(p budget.Pool) bool { return p.Dollars != nil }) {
		return nil
	}
	return s.Remote.Await(ctx, func(whole *record.Record) bool { return whole.Counted(call.ID) })
}

// blocked reports whether a person may be repairing the workspace.
func (s *Site) blocked() bool {
	return slices.ContainsFunc(s.Record.Current().Questions, func(q record.Question) bool { return q.Kind == event.Blocked && q.BranchDir == s.BranchDir })
}

// vacate lets a pool's worker do something else while the execution has nothing to do.
// One with files that no snapshot holds, or that are being repaired, stays where they are until it ends.
func (s *Site) vacate() {
	if t := s.Record.Current(); s.Remote != nil && (t.Ended != "" || t.BranchEnded || (len(t.Unsaved) == 0 && !s.blocked())) {
		s.Remote.Vacate()
	}
}
