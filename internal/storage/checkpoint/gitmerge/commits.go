package gitmerge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// combine returns a commit from which all the tips of a ref are reachable, or "" if there are none.
func (m *merger) combine(ref string, tips []string, onClash fallback) (string, error) {
	tips = distinct(slices.DeleteFunc(tips, func(tip string) bool { return !plumbing.IsHash(tip) }))
	if len(tips) <= 1 {
		return cmp.Or(tips...), nil
	}
	start := m.base.Refs[ref]
	if !plumbing.IsHash(start) {
		start = m.base.Refs.Tip()
	}
	parents, err := m.independent(tips, start)
	if err != nil {
		return "", err
	}
	if len(parents) == 1 {
		return parents[0].Hash.String(), nil
	}
	tree, err := m.mergeRoots(start, parents, onClash)
	if err != nil {
		return "", err
	}
	// The time is that of the newest parent, so that the same merge gives the same commit.
	by := object.Signature{Name: "Hankloom Runtime", Email: "runtime@hankloom.invalid", When: parents[0].Committer.When}
	commit := &object.Commit{TreeHash: tree, Message: fmt.Sprintf("Merge the work of %d branches\n", len(parents))}
	for _, parent := range parents {
		commit.ParentHashes = append(commit.ParentHashes, parent.Hash)
		if parent.Committer.When.After(by.When) {
			by.When = parent.Committer.When
		}
	}
	commit.Author = by
	commit.Committer = by
	id, err := m.add(commit.Encode)
	return id.String(), err
}

func (m *merger) mergeRoots(start string, parents []*object.Commit, onClash fallback) (plumbing.Hash, error) {
	var base entry
	if start != "" {
		commit, err := m.commit(plumbing.NewHash(start))
		if err != nil {
			return plumbing.ZeroHash, err
		}
		base = entry{mode: filemode.Dir, id: commit.TreeHash}
	}
	var roots []entry
	for _, parent := range parents {
		roots = append(roots, entry{mode: filemode.Dir, id: parent.TreeHash})
	}
	root, err := m.mergeTrees("", base, roots, onClash)
	return root.id, err
}

// independent returns the tips that no other one descends from. It does not look behind start, where the sides began.
func (m *merger) independent(tips []string, start string) ([]*object.Commit, error) {
	var commits []*object.Commit
	for _, tip := range tips {
		commit, err := m.commit(plumbing.NewHash(tip))
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	ancestors := map[plumbing.Hash]bool{}
	for queue := slices.Clone(commits); len(queue) > 0; queue = queue[1:] {
		if queue[0].Hash.String() == start {
			continue
		}
		for _, id := range queue[0].ParentHashes {
			if ancestors[id] {
				continue
			}
			ancestors[id] = true
			parent, err := m.commit(id)
			if errors.Is(err, plumbing.ErrObjectNotFound) { // a shallow clone
				continue
			}
			if err != nil {
				return nil, err
			}
			queue = append(queue, parent)
		}
	}
	return slices.DeleteFunc(commits, func(c *object.Commit) bool { return ancestors[c.Hash] }), nil
}

func (m *merger) commit(id plumbing.Hash) (*object.Commit, error) {
	if err := m.ctx.Err(); err != nil {
		return nil, err
	}
	objects, err := m.around.Objects()
	if err != nil {
		return nil, err
	}
	return object.GetCommit(objects, id)
}

// distinct keeps the first of each value.
func distinct[T comparable](all []T) []T {
	seen := map[T]bool{}
	var kept []T
	for _, one := range all {
		if !seen[one] {
			kept = append(kept, one)
		}
		seen[one] = true
	}
	return kept
}
