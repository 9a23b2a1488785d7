package worker

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/sys/version"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

// keepClean frees the slots of executions that have ended or moved without a
// word to this worker, and removes the folders that nothing has a slot for.
func (p *poolWorker) keepClean(ctx context.Context) {
	leftovers := time.NewTicker(p.env.keepFor())
	defer leftovers.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-leftovers.C:
			p.removeLeftovers()
			p.replicas.removeUnused()
		case <-time.After(p.env.idleCheck() / 3):
			p.releaseUnwanted(ctx)
		}
	}
}

func (p *poolWorker) releaseUnwanted(ctx context.Context) {
	for _, s := range p.slots.all() {
		if !p.slots.enterIdle(s, p.env.idleCheck()) {
			continue
		}
		if p.isUnwanted(ctx, s) {
			s.releasing.Store(true)
		}
		p.leave(s)
	}
}

// isUnwanted is false while there is no telling. The caller has the slot's turn.
func (p *poolWorker) isUnwanted(ctx context.Context, s *slot) bool {
	if p.env.hasEnded(ctx, s.workflow, s.claim.Execution) || isOrphan(ctx, p.env, s) {
		return true
	}
	if s.hosted == nil {
		// After a lease the workflow has given up on its first activity here, and is placed again.
		return time.Since(s.unopenedSince) >= p.env.options.Lease
	}
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	return errors.Is(s.hosted.mirror.Check(ctx), mirror.ErrFenced)
}

// isOrphan reports whether a slot has a branch whose Temporal run has closed. After
// a Reset the branch must find that out itself: the new run may be waiting for its slot.
func isOrphan(ctx context.Context, env *environment, s *slot) bool {
	branch := s.claim.Branch
	if branch == nil {
		return false
	}
	d, err := env.describe(ctx, branch.Workflow, branch.Owner)
	if err == nil && !dial.IsRunning(d) {
		s.orphaned.Store(true)
	}
	return s.orphaned.Load()
}

func (p *poolWorker) removeLeftovers() {
	entries, _ := os.ReadDir(p.env.folder.executions()) // the next round tries again
	for _, entry := range entries {
		s := p.slots.enterVacant(entry.Name())
		if s == nil {
			continue
		}
		s.releasing.Store(true)
		p.leave(s)
	}
}

// removeFolder deletes an execution's folder, unless it is still needed. The caller has its turn.
func (p *poolWorker) removeFolder(dir execution.Dir) {
	if p.hasOnlyCopy(dir) {
		return
	}
	if err := execution.RemoveAll(string(dir)); err != nil {
		p.env.options.Log.Warn("could not clear a workspace", "folder", dir, "error", err)
	}
}

// hasOnlyCopy reports whether a folder has files that no snapshot holds, and its execution may come back for them.
func (p *poolWorker) hasOnlyCopy(dir execution.Dir) bool {
	meta, err := dir.Meta()
	newer := version.IsNewer(err)
	if err != nil && !newer {
		return false
	}
	// What a newer worker left here cannot be read, so it stays until its run is over.
	if !newer {
		now, _ := record.ReadCurrent(dir.State()) // a damaged timeline names no files
		if len(now.Unsaved) == 0 || now.Ended != "" || now.BranchEnded {
			return false
		}
	}
	return !p.env.hasEnded(context.Background(), meta.ID, meta.Key)
}
