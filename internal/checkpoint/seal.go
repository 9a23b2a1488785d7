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

	"github.com/hankloom/hankloom/internal/checkpoint/match"
	"github.com/hankloom/hankloom/internal/checkpoint/odb"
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

// line is the name of the seal's branch, without the prefix.
func (req SealRequest) line() string {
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
	return cmp.Or(checkRun(req.Run), checkRun(req.line()))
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
		if err == nil && !found {
			e, err = r.seal(ctx, b, req)
		}
		if err != nil {
			return err
		}
		if c, err = r.Checkpoint(e.checkpoint.String()); err != nil {
			return err
		}
		if omitted, err = r.Omitted(c.Snapshot); err != nil {
			return err
		}
		req.Run = c.Run // a repeat may come from a later run
		return r.advance(branchOf(req.line()), e, !c.Aside)
	})
	if err != nil {
		return Checkpoint{}, nil, fmt.Errorf("seal %q: %w", req.Codon, err)
	}
	return c, omitted, nil
}

// seal publishes a new checkpoint in the log, and leaves the branch to advance.
func (r *Repo) seal(ctx context.Context, b *odb.Batch, req SealRequest) (e logEntry, err error) {
	patterns, err := match.NewSet(req.Patterns)
	if err != nil {
		return e, fmt.Errorf("checkpointedFiles: %w", err)
	}
	parent := cmp.Or(req.Parent, r.Initial())
	if parent != r.Initial() {
		if _, err := r.Checkpoint(parent); err != nil {
			return e, fmt.Errorf("find the parent: %w", err)
		}
	}
	e = logEntry{label: req.subject(), key: keyDigest(req.Key)}
	if e.replaced, err = r.db.Ref(branchOf(req.line())); err != nil {
		return e, err
	}
	root, err := r.scanWorkspace(ctx, b)
	if err != nil {
		return e, err
	}
	if e.snapshot, _, err = r.putSnapshot(b, root, req.State); err != nil {
		return e, err
	}
	p := picker{batch: b, patterns: fmt.Sprintf("%q", req.Patterns)}
	tree, err := p.pick(root.child(workspaceName), "", patterns.Root())
	if err != nil {
		return e, err
	}
	if e.checkpoint, err = putCheckpoint(b, req, e, tree, plumbing.NewHash(parent)); err != nil {
		return e, err
	}
	if err := r.publish(b, snapshotLog, e); err != nil {
		return e, err
	}
	r.seen = root
	return e, nil
}

func putCheckpoint(b *odb.Batch, req SealRequest, e logEntry, tree, parent odb.ID) (odb.ID, error) {
	now := time.Now().UTC().Truncate(time.Millisecond)
	facts, err := json.Marshal(sealFacts{
		Snapshot: e.snapshot.String(), Run: req.Run, Type: req.Type, Codon: req.Codon, Name: req.Name, Time: now, Key: e.key,
		Aside: req.Aside != "",
	})
	if err != nil {
		return odb.ID{}, err
	}
	message := fmt.Sprintf("%s\n\nCodon: %s\nStatus: %s\nTimestamp: %s\n",
		req.subject(), oneLine(cmp.Or(req.Name, req.Codon)), req.Type, now.Format("2006-01-02T15:04:05.000Z"))
	if req.Duration != 0 {
		message += fmt.Sprintf("Duration: %dms\n", req.Duration.Milliseconds())
	}
	return putCommit(b, &object.Commit{
		TreeHash:     tree,
		ParentHashes: []odb.ID{parent},
		ExtraHeaders: []object.ExtraHeader{{Key: factsHeader, Value: string(facts)}},
		Message:      fmt.Sprintf("%sSnapshot: %s\n", message, e.snapshot),
	}, now)
}

// advance moves the branch and HEAD to a published seal, unless the branch has
// moved on since, as it may have when a seal is repeated.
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
