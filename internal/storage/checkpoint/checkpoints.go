package checkpoint

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/odb"
)

// Checkpoint is one seal's commit.
type Checkpoint struct {
	ID       string    `json:"id"`
	Snapshot string    `json:"snapshot"`
	Parent   string    `json:"parent,omitempty"` // "" for Initial
	Run      string    `json:"run"`
	Type     string    `json:"type"`
	Codon    string    `json:"codon"`
	Name     string    `json:"name"`
	Time     time.Time `json:"time"`
	Aside    bool      `json:"branch,omitempty"` // sealed in a parallel branch
}

// factsHeader is a commit header that holds sealFacts. The message is for
// people, and is never parsed, so no name can be misread.
const factsHeader = "hankloom"

type sealFacts struct {
	Snapshot string    `json:"snapshot"`
	Run      string    `json:"run"`
	Type     string    `json:"type"`
	Codon    string    `json:"codon"`
	Name     string    `json:"name"`
	Time     time.Time `json:"time"`
	Key      string    `json:"key"` // keeps two like seals of one millisecond apart
	Aside    bool      `json:"aside,omitempty"`
}

func asCheckpoint(c *object.Commit) (Checkpoint, bool) {
	if c.Committer.Email != authorEmail || len(c.ParentHashes) != 1 {
		return Checkpoint{}, false
	}
	var f sealFacts
	if err := json.Unmarshal([]byte(header(c, factsHeader)), &f); err != nil {
		return Checkpoint{}, false
	}
	found := Checkpoint{
		ID: c.Hash.String(), Snapshot: f.Snapshot, Run: f.Run, Type: f.Type,
		Codon: f.Codon, Name: f.Name, Time: f.Time, Aside: f.Aside,
	}
	if parent := c.ParentHashes[0]; parent != initialID {
		found.Parent = parent.String()
	}
	return found, true
}

// Checkpoint returns the checkpoint with a full id.
func (r *Repo) Checkpoint(id string) (Checkpoint, error) {
	o, hash, err := r.lookUp("checkpoint", id, plumbing.CommitObject)
	if err != nil {
		return Checkpoint{}, err
	}
	_ = o.Close()
	commit, err := r.commit(hash)
	if err != nil {
		return Checkpoint{}, err
	}
	c, ok := asCheckpoint(commit)
	if !ok {
		return c, fmt.Errorf("checkpoint %s: %w: no seal made that commit", id, ErrNotFound)
	}
	return c, nil
}

// Checkpoints lists those of every run branch, each once, in the order in which
// they were sealed. Commits that a person made are skipped.
func (r *Repo) Checkpoints() ([]Checkpoint, error) {
	// The branches are read before the log, which a writer moves first.
	todo, err := r.db.Branches(branchPrefix)
	if err != nil {
		return nil, err
	}
	onBranch := map[odb.ID]Checkpoint{}
	for len(todo) > 0 {
		id := todo[0]
		todo = todo[1:]
		if _, seen := onBranch[id]; seen {
			continue
		}
		commit, err := r.commit(id)
		if err != nil {
			return nil, err
		}
		onBranch[id], _ = asCheckpoint(commit)
		todo = append(todo, commit.ParentHashes...)
	}
	sealed, err := r.sealed()
	if err != nil {
		return nil, err
	}
	var all []Checkpoint
	for _, id := range slices.Backward(sealed) {
		if c, ok := onBranch[id]; ok {
			all = append(all, c)
			continue
		}
		commit, err := r.commit(id)
		if err != nil {
			return nil, err
		}
		if c, _ := asCheckpoint(commit); c.Aside { // one that was adopted has no ref
			all = append(all, c)
		}
	}
	return all, nil
}
