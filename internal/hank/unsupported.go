package hank

import "github.com/hankloom/hankloom/internal/jsonfile"

// Unsupported returns an error for each use of a field that this version can
// validate but cannot run. To ignore one would change what the hank does.
func (h *Hank) Unsupported() jsonfile.Findings {
	var findings jsonfile.Findings
	for s := range h.all() {
		for _, feature := range []struct {
			used             bool
			field, what, fix string
		}{
			{len(s.Sentinels) > 0, "sentinels", "sentinels", "remove them"},
			{s.ContinuationMode == ContinuePrevious, "continuationMode", ContinuePrevious, `use "fresh", and pass what is needed in files`},
			{s.TerminateOn.Type == ContextExceeded, "terminateOn/type", "a contextExceeded loop", `use "iterationLimit"`},
			{s.ExhaustWithPrompt != "", "exhaustWithPrompt", "exhaustWithPrompt", "remove it"},
			{s.AutoCompact, "autoCompact", "autoCompact", "remove it"},
			{len(s.ArchiveOnSuccess) > 0, "archiveOnSuccess", "archiveOnSuccess", "remove it, or move the files in a later rig command"},
		} {
			if feature.used {
				findings = append(findings, h.source.Errorf(s.at+"/"+feature.field,
					"this version of Hankloom cannot run %s; %s", feature.what, feature.fix))
			}
		}
	}
	return h.named(findings)
}
