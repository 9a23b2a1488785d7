package mirror

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"sync"
)

// watchLimit is how many idle logs each push looks at.
const watchLimit = 128

// watchList holds the logs that may grow. Once it is full, those that have
// been idle longest leave it, but never before they have been pushed.
type watchList struct {
	mu     sync.Mutex
	clock  int64
	pushed int64            // the clock at the last push
	active map[string]int64 // when each was last touched or seen to grow
}

// Touch names one of the Logs that is being written, by its full path
// or by its path from the state folder. It need not exist yet. Pushes follow
// it until 128 others have been touched or have grown since it last did.
func (m *Mirror) Touch(path string) {
	if rel, err := filepath.Rel(m.dir, path); err == nil {
		path = rel
	}
	path = filepath.Clean(path)
	if classOf(path).part() == Logs {
		m.watched.touch(path)
	}
}

// watchAll has the next push look at every log.
func (m *Mirror) watchAll() error {
	var names []string
	for _, folder := range []string{runsFolder, sentinelsFolder} {
		found, err := m.find(folder)
		if err != nil {
			return err
		}
		names = append(names, found...)
	}
	// They count as the idlest, so that they crowd out none that was touched.
	m.watched.mu.Lock()
	defer m.watched.mu.Unlock()
	for _, name := range names {
		m.watched.set(name, m.watched.active[name])
	}
	return nil
}

func (w *watchList) touch(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clock++
	w.set(name, w.clock)
}

func (w *watchList) set(name string, when int64) {
	if w.active == nil {
		w.active = map[string]int64{}
	}
	w.active[name] = when
}

func (w *watchList) current() map[string]int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.active)
}

// settle follows a push that looked at the logs in seen.
func (w *watchList) settle(seen map[string]int64, changes []change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ch := range changes {
		if when := w.active[ch.Path]; when > 0 && when <= w.pushed {
			w.clock++
			w.active[ch.Path] = w.clock
		}
	}
	w.pushed = w.clock
	if len(w.active) <= watchLimit {
		return
	}
	names := slices.SortedFunc(maps.Keys(w.active), func(a, b string) int { return cmp.Compare(w.active[b], w.active[a]) })
	for _, name := range names[watchLimit:] {
		if when, ok := seen[name]; ok && when == w.active[name] {
			delete(w.active, name)
		}
	}
}
