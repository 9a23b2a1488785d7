package control

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/budget"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// changes describes an amendment to the person who makes it.
func changes(last, b *bundle.Bundle) []string {
	var notes []string
	if b.Hank.Digest != last.Hank.Digest {
		notes = append(notes, "Using the edited hank for the steps that are not yet sealed")
	}
	if files := editedFiles(last, b); len(files) > 0 {
		notes = append(notes, "Using the edited "+excerpt.Line(strings.Join(files, ", "), 300))
	}
	if models := newModels(last, b); len(models) > 0 {
		notes = append(notes, "Steps that are not yet sealed now use "+strings.Join(models, " and "))
	}
	was, now := last.Settings, b.Settings
	if !maps.Equal(was.Params, now.Params) {
		notes = append(notes, "Using the new params for the steps that are not yet sealed")
	}
	if now.MaxDollars != was.MaxDollars {
		notes = append(notes, capChange("dollar", now.MaxDollars, budget.Dollars(now.MaxDollars)))
	}
	if now.MaxTimeSeconds != was.MaxTimeSeconds {
		notes = append(notes, capChange("time", now.MaxTimeSeconds, fmt.Sprintf("%g s", now.MaxTimeSeconds)))
	}
	return notes
}

func capChange(kind string, limit float64, shown string) string {
	if limit == 0 {
		return fmt.Sprintf("The %s cap has been removed", kind)
	}
	return fmt.Sprintf("The %s cap is now %s", kind, shown)
}

func editedFiles(last, b *bundle.Bundle) []string {
	var files []string
	for _, file := range b.Files {
		old := last.Tree(file.Path)
		if file.Object != "" && (len(old) == 0 || old[0] != file) {
			files = append(files, file.Path)
		}
	}
	return files
}

// newModels lists each model and harness that a codon has changed to, once.
func newModels(last, b *bundle.Bundle) []string {
	var models []string
	for _, codon := range b.Hank.Codons() {
		old := last.Hank.Step(codon.ID)
		if old == nil {
			continue
		}
		was := fmt.Sprintf("%s on %s", old.Resolved, last.Harnesses[codon.ID])
		now := fmt.Sprintf("%s on %s", codon.Resolved, b.Harnesses[codon.ID])
		if now != was && !slices.Contains(models, now) {
			models = append(models, now)
		}
	}
	return models
}

// rigChange says what an edit to its rig means for the codon that is under way, or returns "".
func rigChange(current record.Current, was, now plan.Step) string {
	head := current.Head.State
	at := head.At
	if len(at) > 0 && was.Path(at) == nil {
		return ""
	}
	if len(at) == 0 || head.Stage == plan.Done {
		at = was.Following(at)
	}
	if at == nil || now.Path(at) == nil || was.At(at).Rig == now.At(at).Rig {
		return ""
	}
	underWay := current.Run != "" && current.Ended == "" && current.Rewind == nil
	if underWay && was.At(at).Rig == "" && !head.Owes() {
		return fmt.Sprintf("%s starts over, because it now has a rig", at)
	}
	if head.Owes() || (underWay && head.Stage == plan.Rigged) {
		return fmt.Sprintf("The rig of %s has run already, so its edit does not reach that codon. "+
			"Edit the workspace's copy too, or roll back to the codon before", at)
	}
	return ""
}
