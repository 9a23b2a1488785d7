package llm

import (
	"strings"

	"github.com/hankloom/hankloom/internal/hank/model"
)

// Efforts lists the efforts that can be applied to a model. For one that the
// catalogue lacks, it is all that the protocol can say.
func Efforts(spec model.Spec) []string {
	r := spec.Reasoning()
	anthropic := spec.Wire == model.WireAnthropic || spec.Wire == model.WireBedrock
	switch {
	case r.Known && !r.Can, spec.Wire == model.WireOpenAI && cannotReason.MatchString(spec.ID):
		return nil
	case anthropic && !takesEffort.MatchString(spec.ID), spec.Wire == model.WireGoogle && strings.HasPrefix(spec.ID, "gemini-2"):
		return []string{"minimal", "low", "medium", "high", "xhigh", "max"} // as a budget of tokens
	case len(r.Levels) > 0:
		return r.Levels
	case anthropic:
		return []string{"low", "medium", "high", "xhigh", "max"}
	}
	return []string{effortNone, "minimal", "low", "medium", "high", "xhigh", "max"}
}
