package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// lookEvery is how often the store is asked while an execution and its branches wait for each other.
const lookEvery = 200 * time.Millisecond

// replica is a worker's read-only copy of an execution, which its branches here lean on.
type replica struct {
	dir    execution.Dir
	mirror *mirror.Mirror

	// Guarded by the member's mutex.
	users     int
	idleSince time.Time

	mu     sync.Mutex
	record *record.Record // nil until the first refresh
	repo   *checkpoint.Repo
}

func (m *member) replicas() string { return filepath.Join(m.Dir, "replicas") }

// useReplica returns an execution's replica, and the function to call when it is no longer needed.
func (m *member) useReplica(key string) (*replica, func() error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.copies[key]
	if r == nil {
		r = &replica{dir: execution.Dir(filepath.Join(m.replicas(), key))}
		r.mirror, m.copies[key] = mirror.New(m.Store, key, r.dir.State()), r
	}
	r.users++
	return r, func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		r.users, r.idleSince = r.users-1, time.Now()
		return nil
	}
}

// clearReplicas keeps one for a while after its last branch, since another may follow.
func (m *member) clearReplicas() {
	m.mu.Lock()
	defer m.mu.Unlock()
	entries, _ := os.ReadDir(m.replicas())
	for _, entry := range entries {
		r := m.copies[entry.Name()]
		if r != nil && (r.users > 0 || time.Since(r.idleSince) < comeBack) {
			continue
		} else if r != nil && r.repo != nil {
			_ = r.repo.Close() // it was only read
		}
		delete(m.copies, entry.Name())
		if err := execution.RemoveAll(filepath.Join(m.replicas(), entry.Name())); err != nil {
			m.Log.Warn("could not clear the copy of an execution", "execution", entry.Name(), "error", err)
		}
	}
}

func (r *replica) refresh(ctx context.Context) (err error) {
	if err := r.mirror.Pull(ctx, mirror.Record|mirror.Checkpoints); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.record != nil {
		return r.record.Refresh()
	}
	whole, err := record.ReadReplica(r.dir.State())
	if err != nil {
		return err
	}
	if r.repo, err = checkpoint.OpenReadOnly(r.dir.Shadow().Git); err != nil {
		return fmt.Errorf("open the execution's checkpoints: %w", err)
	}
	r.record = whole
	return nil
}

// has reports whether the execution's writer has gathered a snapshot.
func (r *replica) has(snapshot string) (bool, error) {
	_, err := r.repo.Omitted(snapshot)
	if errors.Is(err, checkpoint.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
