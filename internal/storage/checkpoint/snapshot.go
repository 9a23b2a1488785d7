package checkpoint

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// The files of a snapshot's root.
const (
	formatName  = "format"
	omittedName = "omitted" // one quoted path to a line
	stateName   = "state"
)

// A reader that does not expect the input in a snapshot could not restore it, and so must refuse it.
const (
	format          = "hankloom snapshot 1\n"
	formatWithInput = "hankloom snapshot 2\n"
)

// Snapshot is the folders and the workflow's state at one moment. Snapshots
// with equal content and times have equal ids.
type Snapshot struct {
	ID      string
	Omitted []string // ignored paths over the limit, and what could not be read; relative to the workspace
}

// Snapshot saves the folders as they lie, with the workflow's carried state.
func (r *Repo) Snapshot(ctx context.Context, label string, state []byte) (s Snapshot, err error) {
	err = r.write(ctx, func(b *odb.Batch) error {
		root, err := r.scanWorkspace(ctx, b)
		if err != nil {
			return err
		}
		s, err = r.keep(b, snapshotLog, label, root, state)
		return err
	})
	if err != nil {
		return Snapshot{}, fmt.Errorf("take snapshot: %w", err)
	}
	return s, nil
}

func (r *Repo) scanWorkspace(ctx context.Context, b *odb.Batch) (*node, error) {
	root, err := r.scan(ctx, b, nil)
	if err != nil {
		return nil, err
	}
	if !root.child(workspaceName).is(directory) {
		return nil, fmt.Errorf("the workspace %s is gone: roll back to a checkpoint to get it back", r.dirs.Workspace)
	}
	return root, nil
}

// keep publishes a scan as a snapshot, unless it is the log's latest already.
func (r *Repo) keep(b *odb.Batch, log, label string, root *node, state []byte) (Snapshot, error) {
	id, omitted, err := r.putSnapshot(b, root, state)
	if err != nil {
		return Snapshot{}, err
	}
	if err := r.publishSnapshot(b, log, label, id); err != nil {
		return Snapshot{}, err
	}
	r.seen = root
	return Snapshot{ID: id.String(), Omitted: omitted}, nil
}

func (r *Repo) publishSnapshot(b *odb.Batch, log, label string, id odb.ID) error {
	latest, err := r.latest(log)
	if err != nil || latest == id && b.Empty() {
		return err
	}
	return r.publish(b, log, logEntry{label: label, snapshot: id})
}

func (r *Repo) latest(log string) (odb.ID, error) {
	tip, err := r.db.Ref(log)
	if err != nil || tip.IsZero() {
		return odb.ID{}, err
	}
	return r.treeOf(tip)
}

func (r *Repo) putSnapshot(b *odb.Batch, root *node, state []byte) (id odb.ID, omitted []string, err error) {
	for _, t := range r.tops() {
		dir, err := filepath.Rel(r.dirs.Workspace, t.path)
		if err != nil {
			return id, nil, err
		}
		omitted = appendOmitted(omitted, dir, root.child(t.name))
	}
	slices.Sort(omitted)
	id, err = r.putRoot(b, root.children, omitted, state)
	return id, omitted, err
}

// putRoot stores a snapshot of folders that are stored already.
func (r *Repo) putRoot(b *odb.Batch, tops []*node, omitted []string, state []byte) (id odb.ID, err error) {
	var list []byte
	for _, path := range omitted {
		list = fmt.Appendf(list, "%+q\n", path)
	}
	files := map[string][]byte{formatName: []byte(format), omittedName: list, stateName: state}
	children := slices.Clone(tops)
	for _, top := range tops {
		if top.name != workspaceName {
			continue
		}
		if err := storeTimes(b, top, nil); err != nil {
			return id, err
		}
		if !top.times.IsZero() {
			children = append(children, &node{name: timesName, kind: directory, perm: 0o755, id: top.times})
		}
		hasInput, err := r.hasInput(top)
		if err != nil {
			return id, err
		}
		if hasInput {
			files[formatName] = []byte(formatWithInput)
			files[copyName] = []byte(r.dataCopy)
		}
	}
	for name, data := range files {
		file := &node{name: name, kind: regular, perm: 0o644}
		file.id, err = b.Put(plumbing.BlobObject, data)
		if err != nil {
			return id, err
		}
		children = append(children, file)
	}
	return putFolder(b, children)
}

func appendOmitted(paths []string, path string, n *node) []string {
	if n.omitted() {
		return append(paths, path)
	}
	for c := range pairs(n, nil) {
		if !c.isLeaf() {
			paths = appendOmitted(paths, filepath.Join(path, c.name), c)
		}
	}
	return paths
}

// openSnapshot returns a snapshot's root, loaded.
func (r *Repo) openSnapshot(text string) (*node, error) {
	o, id, err := r.lookUp("snapshot", text, plumbing.TreeObject)
	if err != nil {
		return nil, err
	}
	_ = o.Close()
	root := &node{kind: directory, id: id, unloaded: true}
	if err := r.load(root); err != nil {
		return nil, err
	}
	version, err := r.rootFile(root, formatName)
	if err != nil {
		return nil, err
	}
	if string(version) != format && string(version) != formatWithInput {
		return nil, fmt.Errorf("snapshot %s has the format %.40q, which this Hankloom cannot read: upgrade it", text, version)
	}
	if workspace, times := root.child(workspaceName), root.child(timesName); workspace != nil && times != nil {
		workspace.times = times.id
	}
	return root, nil
}

func (r *Repo) rootFile(root *node, name string) ([]byte, error) {
	file := root.child(name)
	if !file.is(regular) {
		return nil, fmt.Errorf("snapshot %s: %w: that id is some other git tree", root.id, ErrNotFound)
	}
	return r.db.Read(plumbing.BlobObject, file.id)
}

func (r *Repo) snapshotFile(snapshot, name string) ([]byte, error) {
	root, err := r.openSnapshot(snapshot)
	if err != nil {
		return nil, err
	}
	return r.rootFile(root, name)
}

// workspace returns a snapshot's workspace, not yet loaded.
func (r *Repo) workspace(snapshot string) (*node, error) {
	root, err := r.openSnapshot(snapshot)
	return root.child(workspaceName), err
}

// State returns the state that a snapshot was given. A rescue snapshot has none.
func (r *Repo) State(snapshot string) ([]byte, error) {
	return r.snapshotFile(snapshot, stateName)
}

// Omitted lists the paths that a snapshot leaves out.
func (r *Repo) Omitted(snapshot string) ([]string, error) {
	list, err := r.snapshotFile(snapshot, omittedName)
	if err != nil {
		return nil, err
	}
	var paths []string
	for line := range strings.Lines(string(list)) {
		path, err := strconv.Unquote(strings.TrimSuffix(line, "\n"))
		if err != nil {
			return nil, fmt.Errorf("snapshot %s: read the omitted paths: %w", snapshot, err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}
