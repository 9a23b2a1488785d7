package control

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// Suggestion is a word that fits on a command line. Suggestions come from this
// machine's disk alone, and what cannot be read there gives none.
type Suggestion struct{ Word, About string }

// known lists the local executions, and the copies of pools' that earlier commands left.
func (c *Control) known() []execution.Found {
	home, err := c.home()
	if err != nil {
		return nil
	}
	all, root := home.List(), filepath.Join(home.Root, "pools")
	pools, _ := os.ReadDir(root)
	for _, p := range pools {
		copies := execution.Home{Root: filepath.Join(root, p.Name()), Base: filepath.Join(root, p.Name())}
		all = append(all, copies.List()...)
	}
	return all
}

func (c *Control) findKnown(name string) (execution.Found, bool) {
	if found, err := c.FindLocal(name); err == nil {
		return found, true
	}
	all := slices.DeleteFunc(c.known(), func(f execution.Found) bool { return !strings.HasPrefix(f.Meta.ID, name) })
	i := slices.IndexFunc(all, func(f execution.Found) bool { return f.Meta.ID == name || len(all) == 1 })
	if i < 0 {
		return execution.Found{}, false
	}
	return all[i], true
}

// SuggestExecutions lists the ids of executions.
func (c *Control) SuggestExecutions() []Suggestion {
	var all []Suggestion
	for _, found := range c.known() {
		all = append(all, Suggestion{found.Meta.ID, found.Meta.Name})
	}
	return all
}

// SuggestCodons lists the codons that an execution has begun.
func (c *Control) SuggestCodons(name string) []Suggestion {
	found, ok := c.findKnown(name)
	if !ok {
		return nil
	}
	r, err := record.Read(found.Dir.State())
	if err != nil {
		return nil
	}
	var all []Suggestion
	for _, codon := range r.Codons() {
		all = append(all, Suggestion{codon.ID, codon.Status})
	}
	return all
}

// SuggestPoints lists an execution's points, by codon.
func (c *Control) SuggestPoints(name string) []Suggestion {
	found, ok := c.findKnown(name)
	if !ok {
		return nil
	}
	var sealed []checkpoint.Checkpoint
	if found.Meta.Pooled() { // its copy may have no checkpoints
		for i, codon := range c.SuggestCodons(name) {
			if sealed = append(sealed, checkpoint.Checkpoint{Codon: codon.Word, Type: codon.About}); i > 0 {
				sealed[i].Parent = sealed[i-1].Codon
			}
		}
	} else if repo, err := checkpoint.OpenReadOnly(found.Dir.Shadow().Git); err == nil {
		defer repo.Close()
		sealed, _ = repo.Checkpoints()
	}
	var all []Suggestion
	for _, seal := range sealed {
		if seal.Type == event.RigCheckpoint || seal.Parent != "" {
			all = append(all, Suggestion{seal.Codon + ":start", "where its agent started"})
		}
		if slices.Contains([]string{event.Completed, event.Skipped, record.Exceeded}, seal.Type) {
			all = append(all, Suggestion{seal.Codon, seal.Name}, Suggestion{"last", "the last completed codon"})
		}
	}
	return all
}

// SuggestQuestions lists the waiting steps that a verb answers.
func (c *Control) SuggestQuestions(name, verb string) []Suggestion {
	found, ok := c.findKnown(name)
	if !ok {
		return nil
	}
	t, _ := record.ReadCurrent(found.Dir.State())
	var all []Suggestion
	for _, q := range openQuestions(found, t) {
		if event.CheckAnswer(api.Answer{Verb: verb, Outcome: event.Completed}, q.Kind) == nil {
			all = append(all, Suggestion{q.ID(), q.Message})
		}
	}
	return all
}
