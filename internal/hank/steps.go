package hank

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"

	"github.com/hankloom/hankloom/internal/jsonfile"
)

// placed is a step and its place in the hank.
type placed struct {
	*Step
	at   string // JSON pointer
	loop *Step  // nil at the top level
}

func item(list string, i int) string { return list + "/" + strconv.Itoa(i) }

// all yields the steps in plan order, each loop before its codons.
func (h *Hank) all() iter.Seq[placed] {
	return func(yield func(placed) bool) {
		for i := range h.Steps {
			top := placed{Step: &h.Steps[i], at: item("/hank", i)}
			if !yield(top) {
				return
			}
			for j := range top.Codons {
				if !yield(placed{&top.Codons[j], item(top.at+"/codons", j), top.Step}) {
					return
				}
			}
		}
	}
}

// Codons returns the codons in plan order, those of a loop once each.
func (h *Hank) Codons() []*Step {
	var codons []*Step
	for s := range h.all() {
		if s.Type == TypeCodon {
			codons = append(codons, s.Step)
		}
	}
	return codons
}

// Step returns the codon or loop with the id, as written and so without an
// iteration's "#n". It is nil if there is none.
func (h *Hank) Step(id string) *Step {
	for s := range h.all() {
		if s.ID == id {
			return s.Step
		}
	}
	return nil
}

// Files lists, sorted, the prompt files and copy sources that a bundle must
// hold. A copy source may be a folder, and so hold other entries of the list.
func (h *Hank) Files() []string {
	refs := slices.Clone(h.GlobalSystemPromptFile)
	for _, codon := range h.Codons() {
		refs = append(refs, codon.PromptFile...)
		refs = append(refs, codon.AppendSystemPromptFile...)
		refs = append(refs, codon.sentinelFiles()...)
		for _, rig := range codon.RigSetup {
			if rig.Type == RigCopy {
				refs = append(refs, rig.Copy.From)
			}
		}
	}
	slices.Sort(refs)
	return slices.Compact(refs)
}

var stepPath = regexp.MustCompile(`^hank\[(\d+)\](?:\.codons\[(\d+)\])?`)

// named starts each finding about a step with the step's id, which its writer
// knows better than its index.
func (h *Hank) named(findings jsonfile.Findings) jsonfile.Findings {
	for n, finding := range findings {
		match := stepPath.FindStringSubmatch(finding.Path)
		if match == nil {
			continue
		}
		steps, label := h.Steps, ""
		for _, index := range match[1:] {
			i, err := strconv.Atoi(index)
			if err != nil || i >= len(steps) || steps[i].ID == "" {
				break
			}
			label = fmt.Sprintf("%s %.60q: ", steps[i].Type, steps[i].ID)
			steps = steps[i].Codons
		}
		findings[n].Message = label + finding.Message
	}
	return findings
}
