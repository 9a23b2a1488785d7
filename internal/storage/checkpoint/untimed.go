package checkpoint

import (
	"slices"
	"time"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// Snapshots of Hankloom's first release have no times. The checkpoints before one
// still tell which step wrote each file, and that is the order that a build tool needs.

// sealedAt is a path as one checkpoint has it.
type sealedAt struct {
	node *node
	time time.Time
}

// inferTimes gives a time to each entry under want that has none.
func (r *Repo) inferTimes(snapshot string, have, want *node) error {
	line, err := r.checkpointsUpTo(snapshot)
	if err != nil {
		return err
	}
	taken := time.Now()
	if len(line) > 0 && line[0].Snapshot == snapshot {
		taken = line[0].Time.Add(time.Millisecond) // a checkpoint's time is rounded down
	}
	var history []sealedAt
	for _, c := range line {
		workspace, err := r.workspace(c.Snapshot)
		if err != nil {
			return err
		}
		history = append(history, sealedAt{node: workspace, time: c.Time.Add(time.Millisecond)})
	}
	// Before the first checkpoint there was nothing.
	history = append(history, sealedAt{time: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
	return r.inferInside(have, want, history, taken)
}

// checkpointsUpTo lists the checkpoints that led to a snapshot, newest first.
func (r *Repo) checkpointsUpTo(snapshot string) ([]Checkpoint, error) {
	tip, err := r.db.Ref(snapshotLog)
	if err != nil {
		return nil, err
	}
	entries, err := r.entriesSince(tip, "")
	if err != nil {
		return nil, err
	}
	end := slices.IndexFunc(entries, func(e logEntry) bool { return e.snapshot.String() == snapshot })
	for _, e := range slices.Backward(entries[:end+1]) {
		if !e.checkpoint.IsZero() {
			return r.ancestry(e.checkpoint.String())
		}
	}
	return nil, nil
}

func (r *Repo) inferInside(have, want *node, history []sealedAt, taken time.Time) error {
	if !want.is(directory) {
		return nil
	}
	// Of checkpoints that have a folder alike, the newest speaks for all.
	history = slices.CompactFunc(history, func(a, b sealedAt) bool { return same(a.node, b.node) })
	for _, past := range history {
		if err := r.load(past.node); err != nil {
			return err
		}
	}
	if err := r.load(want); err != nil {
		return err
	}
	want.times = odb.ID{}
	for _, c := range want.children {
		inner := make([]sealedAt, len(history))
		for i, past := range history {
			inner[i] = sealedAt{node: past.node.child(c.name), time: past.time}
		}
		was := have.child(c.name)
		if c.stored() && !c.mtime.known {
			c.mtime = inferTime(was, c, inner, taken)
		}
		if err := r.inferInside(was, c, inner, taken); err != nil {
			return err
		}
	}
	return nil
}

// inferTime trusts a file that has lain untouched since the snapshot was taken.
// Any other is as old as it can be, which has a product built again.
func inferTime(have, want *node, history []sealedAt, taken time.Time) moment {
	if same(have, want) && have.mtime.nanos <= taken.UnixNano() {
		return have.mtime
	}
	before := slices.IndexFunc(history, func(past sealedAt) bool { return !same(past.node, want) })
	return momentAt(history[before].time)
}
