package inspect

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// codonFiles lists what differs at a codon's end, less what only earlier codons made differ.
func (p pair) codonFiles(codon string) ([]checkpoint.Change, error) {
	files := []checkpoint.Change{}
	endA, endB := p.a.ends[codon], p.b.ends[codon]
	if endA.ID == "" || endB.ID == "" {
		return files, nil
	}
	touched := map[string]bool{}
	for _, s := range []*side{p.a, p.b} {
		changes, err := s.changesBy(codon)
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			touched[change.Path] = true
		}
	}
	changes, err := p.repo().Changes(endA.Snapshot, endB.Snapshot)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		if touched[change.Path] {
			files = append(files, change)
		}
	}
	return files, nil
}

// changesBy lists what a sealed codon changed, its rig included.
func (s *side) changesBy(codon string) ([]checkpoint.Change, error) {
	start := s.ends[codon]
	for start.Codon == codon {
		start = s.seals[start.Parent]
	}
	before := cmp.Or(start.Snapshot, s.shadow.Current.Origin.Snapshot)
	return s.shadow.Repo.Changes(before, s.ends[codon].Snapshot)
}

// workspaceChanges lists how the workspaces differ at their last seals.
func (p pair) workspaceChanges() ([]checkpoint.Change, error) {
	files := []checkpoint.Change{}
	if p.a.lastSnapshot() == "" || p.b.lastSnapshot() == "" {
		return files, nil
	}
	changes, err := p.repo().Changes(p.a.lastSnapshot(), p.b.lastSnapshot())
	if err != nil {
		return nil, err
	}
	return append(files, changes...), nil
}

// outputChanges lists every file that either has exported since they parted.
func (p pair) outputChanges(shared map[string]bool) ([]checkpoint.Change, error) {
	before, err := p.a.outputs(shared)
	if err != nil {
		return nil, err
	}
	after, err := p.b.outputs(shared)
	if err != nil {
		return nil, err
	}
	both := maps.Clone(before)
	maps.Copy(both, after)
	changes := []checkpoint.Change{}
	for _, name := range slices.Sorted(maps.Keys(both)) {
		changes = append(changes, checkpoint.Change{Path: name, Kind: changeKind(before[name], after[name])})
	}
	return changes, nil
}

// changeKind compares two blob ids, each empty for a file that is not there.
func changeKind(before, after string) string {
	switch {
	case before == "":
		return "added"
	case after == "":
		return "deleted"
	case before == after:
		return SameOutput
	}
	return "modified"
}

// outputs maps the path of each exported file to the blob of its newest content.
func (s *side) outputs(exceptCodons map[string]bool) (map[string]string, error) {
	blobs := map[string]string{}
	for _, e := range s.exports {
		if exceptCodons[e.Codon] {
			continue
		}
		entries, _, err := s.shadow.Repo.Select(e.Snapshot, e.Globs)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.Blob != "" {
				blobs[entry.Path] = entry.Blob
			}
		}
	}
	return blobs, nil
}
