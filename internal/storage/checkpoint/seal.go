package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
	"github.com/hankloom/hankloom/internal/sys/glob"
)

const branchPrefix = "run-"

var sealTypes = []string{"rig-setup", "completed", "error", "skipped", "exit"}

// SealRequest describes a checkpoint to make.
type SealRequest struct {
	Key    string // a repeated Seal with the same Key, also after a crash, yields the same commit
	Run    string // the branch is run-<Run>
	Parent string // the previous checkpoint; "" for Initial
	Aside  string // of a parallel branch: the seal goes on run-<Run>-<Aside>, and HEAD stays

	Type, Codon, Name string        // the subject is "<Type>:<Codon> [run:<Run>] <Name>"
	Duration          time.Duration // 0 leaves the line out
	Patterns          []string      // the checkpointedFiles in force
	State             []byte
}

func branchOf(run string) string { return "refs/heads/" + branchPrefix + run }

// branchName is the name of the seal's branch, without the prefix.
func (req SealRequest) branchName() string {
	if req.Aside == "" {
		return req.Run
	}
	return req.Run + "-" + req.Aside
}

func checkRun(run string) error {
	if run == "" || len(run) > 200 || strings.Contains(run, "/") || plumbing.ReferenceName(branchOf(run)).Validate() != nil {
		return fmt.Errorf("the run id %q cannot be part of a branch name", run)
	}
	return nil
}

func (req SealRequest) check() error {
	switch {
	case req.Key == "":
		return errors.New("a seal needs a key")
	case !slices.Contains(sealTypes, req.Type):
		return fmt.Errorf("the type %q is not one of %s", req.Type, strings.Join(sealTypes, ", "))
	}
	if err := checkRun(req.Run); err != nil {
		return err
	}
	return checkRun(req.branchName())
}

func (req SealRequest) subject() string {
	return strings.TrimSpace(oneLine(fmt.Sprintf("%s:%s [run:%s] %s", req.Type, req.Codon, req.Run, req.Name)))
}

// Seal takes a snapshot, and commits the files that the patterns pick to the
// run's branch, which HEAD then follows. It also returns the snapshot's Omitted.
func (r *Repo) Seal(ctx context.Context, req SealRequest) (c Checkpoint, omitted []string, err error) {
	err = r.write(ctx, func(b *odb.Batch) error {
		if err := req.check(); err != nil {
			return err
		}
		e, found, err := r.findSeal(keyDigest(req.Key))
		if err != nil {
			return err
		}
		if !found {
			c, omitted, err = r.seal(ctx, b, req)
			return err
		}
		c, err = r.Checkpoint(e.checkpoint.String())
		if err != nil {
			return err
		}
		omitted, err = r.Omitted(c.Snapshot)
		if err != nil {
			return err
		}
		req.Run = c.Run // a repeat may come from a later run
		return r.advance(branchOf(req.branchName()), e, !c.Aside)
	})
	if err != nil {
		return Checkpoint{}, nil, fmt.Errorf("seal %q: %w", req.Codon, err)
	}
	return c, omitted, nil
}

// seal makes a new checkpoint. The key index has just been brought up to date.
func (r *Repo) seal(ctx context.Context, b *odb.Batch, req SealRequest) (c Checkpoint, omitted []string, err error) {
	patterns, err := glob.NewSet(req.Patterns)
	if err != nil {
		return c, nil, fmt.Errorf("checkpointedFiles: %w", err)
	}
	parent := cmp.Or(req.Parent, r.Initial())
	if parent != r.Initial() && parent != r.last {
		if _, err := r.Checkpoint(parent); err != nil {
			return c, nil, fmt.Errorf("find the parent: %w", err)
		}
	}
	e := logEntry{label: req.subject(), key: keyDigest(req.Key)}
	branch := branchOf(req.branchName())
	e.replaced, err = r.db.Ref(branch)
	if err != nil {
		return c, nil, err
	}
	root, err := r.scanWorkspace(ctx, b)
	if err != nil {
		return c, nil, err
	}
	e.snapshot, omitted, err = r.putSnapshot(b, root, req.State)
	if err != nil {
		return c, nil, err
	}
	p := picker{batch: b, patterns: fmt.Sprintf("%q", req.Patterns)}
	tree, err := p.pick(root.child(workspaceName), "", patterns.Root())
	if err != nil {
		return c, nil, err
	}
	c, err = putCheckpoint(b, req, e, tree, plumbing.NewHash(parent))
	if err != nil {
		return c, nil, err
	}
	e.checkpoint = plumbing.NewHash(c.ID)
	if err := r.publishSeal(b, e, branch); err != nil {
		return c, nil, err
	}
	r.seen = root
	r.last = c.ID
	if c.Aside {
		return c, omitted, nil
	}
	return c, omitted, r.db.SetHead(branch)
}

// publishSeal moves the log and then the branch. If power fails and only the
// branch has moved, the seal was never reported, and the next one replaces it.
func (r *Repo) publishSeal(b *odb.Batch, e logEntry, branch string) error {
	tip, err := putEntries(b, r.keys.tip, e)
	if err != nil {
		return err
	}
	if err := b.Commit(odb.Move{Ref: snapshotLog, To: tip}, odb.Move{Ref: branch, To: e.checkpoint}); err != nil {
		return err
	}
	r.keys.tip = tip
	r.keys.seals[e.key] = logEntry{checkpoint: e.checkpoint, replaced: e.replaced}
	return nil
}

func putCheckpoint(b *odb.Batch, req SealRequest, e logEntry, tree, parent odb.ID) (Checkpoint, error) {
	now := time.Now().UTC().Truncate(time.Millisecond)
	facts, err := json.Marshal(sealFacts{
		Snapshot: e.snapshot.String(), Run: req.Run, Type: req.Type, Codon: req.Codon, Name: req.Name, Time: now, Key: e.key,
		Aside: req.Aside != "",
	})
	if err != nil {
		return Checkpoint{}, err
	}
	message := fmt.Sprintf("%s\n\nCodon: %s\nStatus: %s\nTimestamp: %s\n",
		req.subject(), oneLine(cmp.Or(req.Name, req.Codon)), req.Type, now.Format("2006-01-02T15:04:05.000Z"))
	if req.Duration != 0 {
		message += fmt.Sprintf("Duration: %dms\n", req.Duration.Milliseconds())
	}
	commit := &object.Commit{
		TreeHash:     tree,
		ParentHashes: []odb.ID{parent},
		ExtraHeaders: []object.ExtraHeader{{Key: factsHeader, Value: string(facts)}},
		Message:      fmt.Sprintf("%sSnapshot: %s\n", message, e.snapshot),
	}
	commit.Hash, err = putCommit(b, commit, now)
	if err != nil {
		return Checkpoint{}, err
	}
	c, _ := asCheckpoint(commit)
	return c, nil
}

// advance moves the branch and HEAD to a seal that is repeated, unless the
// branch has moved on since.
func (r *Repo) advance(branch string, e logEntry, head bool) error {
	tip, err := r.db.Ref(branch)
	if err != nil || tip != e.replaced && tip != e.checkpoint {
		return err
	}
	if tip == e.replaced {
		if err := r.db.SetRef(branch, e.checkpoint); err != nil {
			return err
		}
	}
	if !head {
		return nil
	}
	return r.db.SetHead(branch)
}
