package hank

import (
	"path"

	"github.com/hankloom/hankloom/internal/jsonfile"
)

// sentinelConfig is as much of a sentinel as the schema cannot check alone.
type sentinelConfig struct {
	ID               string `json:"id"`
	UserPromptFile   Refs   `json:"userPromptFile"`
	SystemPromptFile Refs   `json:"systemPromptFile"`
	StructuredOutput struct {
		SchemaFile Refs `json:"schemaFile"`
	} `json:"structuredOutput"`
}

func (l *loader) checkSentinels(s placed) {
	taken := map[string]bool{}
	for i := range s.Sentinels {
		at := item(s.at+"/sentinels", i) + "/sentinelConfig"
		var id, ref string
		if l.main.DecodeAt(at, &ref) != nil {
			id = l.checkSentinel(l.main, at)
		} else if l.follow(l.main, at, &ref) {
			id = l.checkSentinelFile(at, ref)
		}
		if id != "" && taken[id] {
			l.errorf(at, "two sentinels of this codon have the id %q; rename or remove one", id)
		}
		taken[id] = true
		s.Sentinels[i].ID = id
	}
}

// checkSentinelFile returns the sentinel's id, or "" if it has no valid one.
func (l *loader) checkSentinelFile(at, ref string) string {
	id, seen := l.sentinels[ref]
	if seen {
		return id
	}
	if text, ok := l.readText(l.main, at, ref); ok {
		file, findings := jsonfile.Parse(l.shown(ref), []byte(text))
		l.add(findings...)
		if file != nil {
			l.add(file.Check("sentinel")...)
			id = l.checkSentinel(source{file, path.Dir(ref)}, "")
		}
	}
	l.sentinels[ref] = id
	return id
}

// checkSentinel checks the files that a sentinel names, and returns its id.
func (l *loader) checkSentinel(in source, at string) string {
	var config sentinelConfig
	if !in.Kept(at) {
		return ""
	}
	if err := in.DecodeAt(at, &config); err != nil {
		l.add(in.Errorf(at, "cannot read the sentinel: %v", err))
	}
	read := func(at, ref string) { l.readText(in, at, ref) }
	l.followAll(in, at+"/userPromptFile", config.UserPromptFile, read)
	l.followAll(in, at+"/systemPromptFile", config.SystemPromptFile, read)
	l.followAll(in, at+"/structuredOutput/schemaFile", config.StructuredOutput.SchemaFile, read)
	return config.ID
}
