package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/prepare"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/temporal/dial"
)

const (
	// idleCheck is how long an execution is idle before the worker asks whether it is still wanted.
	idleCheck = 3 * time.Second
	// comeBack is how long a folder or a slot is kept for an execution that has not arrived.
	comeBack = time.Minute
)

// Place implements activities.Pool.
func (m *member) Place(ctx context.Context, in protocol.PlaceInput) (string, error) {
	refuse := func(after time.Duration, format string, args ...any) error {
		return temporal.NewApplicationErrorWithOptions(fmt.Sprintf(format, args...), "NotPlaced",
			temporal.ApplicationErrorOptions{NextRetryDelay: after, Category: temporal.ApplicationErrorCategoryBenign})
	}
	if missing := prepare.Missing(in.Needs, m.Environ); len(missing) > 0 {
		return "", refuse(time.Second, "the worker %s lacks %s", m.Name, strings.Join(missing, ", "))
	}
	for patience := time.After(time.Second); ; {
		m.mu.Lock()
		l, freed := m.lease(ctx, in.Claim, in.WatchesBranches), m.freed
		m.mu.Unlock()
		if l != nil {
			return m.queue, nil
		}
		select {
		case <-freed:
		case <-patience:
			return "", refuse(time.Millisecond, "the worker %s has no free slot", m.Name)
		}
	}
}

// lease returns a claim's lease, taking a slot for it if need be, or nil if
// there is none to take. The caller holds m.mu.
func (m *member) lease(ctx context.Context, claim protocol.Claim, tending bool) *lease {
	key := leaseKey(claim)
	if m.isDraining() || bucket.CheckName(claim.Execution) != nil || bucket.CheckName(key) != nil {
		return nil
	}
	l := m.leases[key]
	if takesSlot := !tending && (l == nil || l.tending); takesSlot && m.slotsTaken() >= m.Slots {
		return nil
	} else if l == nil {
		l = m.newLease(key)
		m.leases[key] = l
	}
	if l.workflow == "" {
		l.workflow, l.claim = activity.GetInfo(ctx).WorkflowExecution.ID, claim
	}
	if tending && !l.tending {
		m.announceFree()
	}
	l.tending = tending
	return l
}

// slotsTaken leaves out those that only wait for their branches, which may need the slot.
func (m *member) slotsTaken() (n int) {
	for _, l := range m.leases {
		if !l.tending {
			n++
		}
	}
	return n
}

func (m *member) announceFree() {
	close(m.freed)
	m.freed = make(chan struct{})
}

func (m *member) newLease(key string) *lease {
	return &lease{member: m, key: key, dir: execution.Dir(filepath.Join(m.executions(), key)), idleSince: time.Now()}
}

// Enter implements activities.Host.
func (m *member) Enter(ctx context.Context, claim protocol.Claim, stop context.CancelCauseFunc) (*execution.Handle, func(), error) {
	m.mu.Lock()
	kind, known := activity.GetInfo(ctx).ActivityType.Name, m.leases[leaseKey(claim)]
	// What stops branches cannot wait for the slots that they hold.
	stops := known != nil && known.tending && slices.Contains([]string{"Hold", "Finish", "Load"}, kind)
	l := m.lease(ctx, claim, kind == "Tend" || stops)
	if l != nil {
		l.users++
	}
	m.mu.Unlock()
	if l == nil {
		return nil, nil, execution.ErrElsewhere
	}
	leave := m.leaving(l, l.turn.take(stop))
	if err := l.ready(ctx); err != nil {
		leave()
		return nil, nil, err
	}
	return l.site, leave, nil
}

// leaving returns the end of a user's turn, which also gives up a lease that has been vacated.
func (m *member) leaving(l *lease, endTurn func()) func() {
	return func() {
		vacated := l.vacated
		if l.vacated = false; vacated {
			l.close()
			m.clear(l.dir)
			m.Log.Info("execution left", "execution", l.key)
		}
		endTurn()

		m.mu.Lock()
		defer m.mu.Unlock()
		l.users--
		if l.idleSince = time.Now(); vacated && l.users == 0 {
			delete(m.leases, l.key)
			m.announceFree()
		}
	}
}

// reap frees the slots of executions that have ended or moved without a word to
// this worker, and clears the folders that no execution has a slot for.
func (m *member) reap(ctx context.Context) {
	leftovers := time.Tick(comeBack)
	for {
		select {
		case <-ctx.Done():
			return
		case <-leftovers:
			m.clearLeftovers()
			m.clearReplicas()
		case <-time.After(time.Second):
		}
		for _, l := range m.allLeases() {
			m.mu.Lock()
			idle := time.Since(l.idleSince)
			check := m.leases[l.key] == l && l.users == 0 && idle > idleCheck && l.turn.held.TryLock()
			if check {
				l.users++
			}
			m.mu.Unlock()
			if check {
				l.vacated = l.unwanted(ctx)
				m.leaving(l, l.turn.held.Unlock)()
			}
		}
	}
}

// unwanted is false while there is no telling.
func (l *lease) unwanted(ctx context.Context) bool {
	if l.hasEnded(ctx, l.workflow, l.claim.Execution) || l.isOrphan(ctx) {
		return true
	}
	if l.site == nil {
		l.unopenedChecks++
		return time.Duration(l.unopenedChecks)*idleCheck >= protocol.HeartbeatTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return errors.Is(l.mirror.Check(ctx), mirror.ErrFenced)
}

// hasEnded is false while there is no telling.
func (m *member) hasEnded(ctx context.Context, workflow, key string) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	d, err := dial.Describe(ctx, m.Client, workflow, "")
	return err == nil && (!dial.IsRunning(d) || (d.GetWorkflowExecutionInfo().GetParentExecution() == nil && upload.KeyOf(d) != key))
}

// clear deletes an execution's folder, unless that has files which no snapshot
// holds and the execution may come back for them. The caller has its turn.
func (m *member) clear(dir execution.Dir) {
	if t, _ := record.ReadCurrent(dir.State()); len(t.Unsaved) > 0 && t.Ended == "" && !t.BranchEnded {
		if meta, err := dir.Meta(); err == nil && !m.hasEnded(context.Background(), meta.ID, meta.Key) {
			return
		}
	}
	if err := execution.RemoveAll(string(dir)); err != nil {
		m.Log.Warn("could not clear a workspace", "folder", dir, "error", err)
	}
}

// clearLeftovers holds a lease on each folder meanwhile, so that nothing moves in.
func (m *member) clearLeftovers() {
	entries, _ := os.ReadDir(m.executions())
	for _, entry := range entries {
		m.mu.Lock()
		l := m.newLease(entry.Name())
		free := m.leases[l.key] == nil
		if free {
			m.leases[l.key], l.users, l.vacated = l, 1, true
			l.turn.held.Lock()
		}
		m.mu.Unlock()
		if free {
			m.leaving(l, l.turn.held.Unlock)()
		}
	}
}

func (m *member) allLeases() []*lease {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.leases))
}

func (m *member) held() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.slotsTaken()
}

// closeAll keeps the folders, in case this worker is back before another has taken over.
func (m *member) closeAll() {
	for _, l := range m.allLeases() {
		endTurn := l.turn.take(nil)
		l.close()
		endTurn()
	}
}
