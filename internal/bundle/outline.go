package bundle

import (
	"cmp"

	"github.com/hankloom/hankloom/internal/excerpt"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan"
)

// Plan returns the outline that the workflow follows.
func (b *Bundle) Plan() plan.Step {
	root := b.outline(hank.Step{Name: cmp.Or(b.Hank.Meta.Name, "hank"), Budget: b.Hank.Overrides.Budget, Codons: b.Hank.Steps})
	root.Budget.MaxDollars, root.Budget.MaxTimeSeconds = b.Settings.MaxDollars, b.Settings.MaxTimeSeconds
	return root
}

func (b *Bundle) outline(s hank.Step) plan.Step {
	step := plan.Step{
		ID: s.ID, Name: excerpt.Line(s.Name, 60), Iterations: s.TerminateOn.Limit,
		OnFailure: s.OnFailure, Retry: s.RetryConfig,
	}
	if s.Budget != nil {
		step.Budget = *s.Budget
	}
	for _, child := range s.Codons {
		step.Steps = append(step.Steps, b.outline(child))
	}
	for _, group := range s.OutputFiles {
		step.Gated = append(step.Gated, len(group.BeforeCopy) > 0)
	}
	if len(s.OutputFiles) > 0 {
		step.Outputs = Digest(s.OutputFiles...)
	}
	if len(s.RigSetup) > 0 {
		var sources []File
		for _, item := range s.RigSetup {
			sources = append(sources, b.Tree(item.Copy.From)...)
		}
		step.Rig = Digest(Digest(s.RigSetup...), Digest(sources...))
	}
	return step
}

// Patterns are the checkpointedFiles in force at a codon: its own and those of
// every codon that has run before it.
func (b *Bundle) Patterns(at plan.Cursor) []string {
	if len(at) == 0 {
		return nil
	}
	var patterns []string
	for _, step := range b.Hank.Steps {
		patterns = append(patterns, step.CheckpointedFiles...)
		for _, codon := range step.Codons {
			patterns = append(patterns, codon.CheckpointedFiles...)
			if codon.ID == at.Codon() && at[0].Iteration == 0 {
				break
			}
		}
		if step.ID == at[0].ID {
			break
		}
	}
	return patterns
}
