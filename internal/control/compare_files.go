package control

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// codonFiles lists what differs at a codon's end, less what only earlier codons made differ.
func codonFiles(a, b *side, codon string) ([]checkpoint.Change, error) {
	files := []checkpoint.Change{}
	if a.ends[codon].ID == "" || b.ends[codon].ID == "" {
		return files, nil
	}
	touched := map[string]bool{}
	for _, s := range []*side{a, b} {
		start := s.ends[codon]
		for start.Codon == codon {
			start = s.byID[start.Parent]
		}
		changes, err := s.repo.Changes(cmp.Or(start.Snapshot, s.timeline.Origin.Snapshot), s.ends[codon].Snapshot)
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			touched[change.Path] = true
		}
	}
	changes, err := a.repo.Changes(a.ends[codon].Snapshot, b.ends[codon].Snapshot)
	return append(files, slices.DeleteFunc(changes, func(c checkpoint.Change) bool { return !touched[c.Path] })...), err
}

func compareOutputs(a, b *side, shared map[string]bool) ([]checkpoint.Change, error) {
	before, err := a.outputs(shared)
	if err != nil {
		return nil, err
	}
	after, err := b.outputs(shared)
	if err != nil {
		return nil, err
	}
	both := maps.Clone(before)
	maps.Copy(both, after)
	changes := []checkpoint.Change{}
	for _, name := range slices.Sorted(maps.Keys(both)) {
		was, inA := before[name]
		now, inB := after[name]
		kind := "modified"
		switch {
		case !inA:
			kind = "added"
		case !inB:
			kind = "deleted"
		case was == now:
			kind = SameOutput
		}
		changes = append(changes, checkpoint.Change{Path: name, Kind: kind})
	}
	return changes, nil
}

// outputs maps the path of each exported file to its newest content.
func (s *side) outputs(except map[string]bool) (map[string]string, error) {
	blobs := map[string]string{}
	for _, e := range s.exports {
		if except[e.Codon] {
			continue
		}
		entries, _, err := s.repo.Select(e.Snapshot, e.Globs)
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
