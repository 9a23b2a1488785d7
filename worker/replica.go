package worker

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// replica is a worker's read-only copy of an execution, which its branches here read from.
type replica struct {
	dir    execution.Dir
	mirror *mirror.Mirror

	// Guarded by the set's mutex.
	users     int
	idleSince time.Time

	mu sync.Mutex
	// handle is set by the first refresh that succeeds, and stays the same after it.
	handle *execution.Handle
}

func (r *replica) refresh(ctx context.Context) error {
	if err := r.mirror.Pull(ctx, mirror.Record|mirror.Checkpoints); err != nil {
		return err
	}
	// A newer worker may have taken the execution over since the last time.
	meta, err := readMeta(r.dir)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.handle != nil {
		return r.handle.Record.Refresh()
	}
	r.handle, err = execution.Open(r.dir, execution.OpenOptions{ReadOnly: true, Meta: &meta})
	return err
}

// hasSnapshot reports whether the execution's writer has gathered a snapshot.
func (r *replica) hasSnapshot(id string) (bool, error) {
	_, err := r.handle.Repo.Omitted(id)
	if errors.Is(err, checkpoint.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// fetchData lets one branch at a time try, so that the data is fetched once.
func (r *replica) fetchData(ctx context.Context, env *environment, meta execution.Meta) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return env.fetchData(ctx, r.dir, meta)
}

func (r *replica) close() {
	if r.handle != nil {
		_ = r.handle.Close() // it was only read
	}
}

// replicaSet has one replica for each execution that has had a branch here lately.
type replicaSet struct {
	env *environment

	mu    sync.Mutex
	byKey map[string]*replica
}

func newReplicaSet(env *environment) *replicaSet {
	return &replicaSet{env: env, byKey: map[string]*replica{}}
}

// use returns an execution's replica, which stays until done is called.
func (s *replicaSet) use(key string) (r *replica, done func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r = s.byKey[key]
	if r == nil {
		dir := s.env.folder.replica(key)
		r = &replica{dir: dir, mirror: mirror.New(s.env.store, key, dir.State())}
		s.byKey[key] = r
	}
	r.users++
	return r, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		r.users--
		r.idleSince = time.Now()
		return nil
	}
}

// removeUnused keeps a replica for a while after its last branch, since another may follow.
func (s *replicaSet) removeUnused() {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries, _ := os.ReadDir(s.env.folder.replicas()) // there is none before the first branch
	for _, entry := range entries {
		key := entry.Name()
		if r := s.byKey[key]; r != nil {
			if r.users > 0 || time.Since(r.idleSince) < s.env.keepFor() {
				continue
			}
			r.close()
			delete(s.byKey, key)
		}
		if err := execution.RemoveAll(string(s.env.folder.replica(key))); err != nil {
			s.env.options.Log.Warn("could not clear the copy of an execution", "execution", key, "error", err)
		}
	}
}

// closeAll comes after the last branch has closed. It keeps the folders.
func (s *replicaSet) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.byKey {
		r.close()
	}
	clear(s.byKey)
}
