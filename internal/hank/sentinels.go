package hank

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
)

const defaultJoin = "\n---\n"

var joinEscapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\r`, "\r")

// sentinelSettings are what a codon says about one of its sentinels.
type sentinelSettings struct {
	FailCodonIfNotLoaded bool `json:"failCodonIfNotLoaded"`
	OutputPaths          struct {
		LogFile       string `json:"logFile"`
		LastValueFile string `json:"lastValueFile"`
	} `json:"outputPaths"`
	Report SentinelReport `json:"reportToWebsocket"`
}

// sentinelConfig is a checked config, and where it was written.
type sentinelConfig struct {
	Sentinel
	in source
	at string
}

func (l *loader) checkSentinels(s placed) {
	taken := map[string]bool{}
	for i := range s.Sentinels {
		entry := item(s.at+"/sentinels", i)
		at := entry + "/sentinelConfig"
		var config sentinelConfig
		var ref string
		if l.main.DecodeAt(at, &ref) != nil {
			config = l.checkSentinel(l.main, at)
		} else if l.follow(l.main, at, &ref) {
			config = l.checkSentinelFile(at, ref)
		}
		if config.ID != "" && taken[config.ID] {
			l.errorf(at, "two sentinels of this codon have the id %q; rename or remove one", config.ID)
		}
		taken[config.ID] = true
		s.Sentinels[i] = l.applySettings(config, entry+"/settings")
		l.checkPathVariables(entry, s.Sentinels[i].Output.File, s)
		l.checkPathVariables(entry, s.Sentinels[i].Output.LastValueFile, s)
	}
}

func (l *loader) checkSentinelFile(at, ref string) sentinelConfig {
	config, seen := l.sentinels[ref]
	if seen {
		return config
	}
	if text, ok := l.readText(l.main, at, ref); ok {
		file, findings := jsonfile.Parse(l.shown(ref), []byte(text))
		l.add(findings...)
		if file != nil {
			l.add(file.Check("sentinel")...)
			config = l.checkSentinel(source{file, path.Dir(ref)}, "")
			config.Source = ref
		}
	}
	l.sentinels[ref] = config
	return config
}

// checkSentinel checks what the schema cannot.
func (l *loader) checkSentinel(in source, at string) sentinelConfig {
	if !in.Kept(at) {
		return sentinelConfig{}
	}
	s := Sentinel{
		Trigger:       Trigger{Options: SequenceOptions{Consecutive: true}},
		LLMParams:     LLMParams{MaxOutputTokens: 8192, MaxRetries: 2},
		ErrorHandling: ErrorHandling{MaxConsecutiveFailures: 3},
		Output:        SentinelOutput{Format: TextFormat},
		Report:        SentinelReport{Outputs: true, Errors: true},
	}
	// Beside a missing type or strategy the fields are unchecked, and may not decode.
	if err := in.DecodeAt(at, &s); err != nil && len(l.findings.Errors()) == 0 {
		l.add(in.Errorf(at, "cannot read the sentinel: %v", err))
	}
	s.JoinString = cmp.Or(joinEscapes.Replace(s.JoinString), defaultJoin)
	if in.Kept(at+"/model") && l.opts.Resolve != nil {
		var err error
		s.Resolved, err = l.opts.Resolve(s.Model)
		if err != nil {
			l.add(in.Errorf(at+"/model", "%v", err))
		}
	}
	l.checkTrigger(in, at+"/trigger", s.Trigger)
	if in.Kept(at+"/userPromptText") && len(s.UserPromptFile) == 0 && strings.TrimSpace(s.UserPromptText) == "" {
		l.add(in.Errorf(at+"/userPromptText", "the prompt is blank, so the sentinel would never make a call; write one"))
	}
	l.checkTemplate(in, at+"/userPrompt", s.UserPromptFile, s.UserPromptText)
	l.checkTemplate(in, at+"/systemPrompt", s.SystemPromptFile, s.SystemPromptText)
	if s.StructuredOutput != nil {
		l.checkAnswerSchema(in, at+"/structuredOutput", s.StructuredOutput)
	}
	return sentinelConfig{Sentinel: s, in: in, at: at}
}

// applySettings also checks the output paths that are then in force.
func (l *loader) applySettings(config sentinelConfig, at string) Sentinel {
	s := config.Sentinel
	settings := sentinelSettings{Report: s.Report}
	if l.main.Kept(at) {
		_ = l.main.DecodeAt(at, &settings) // the schema has dropped what would not decode
	}
	s.Required = settings.FailCodonIfNotLoaded
	s.Report = settings.Report

	// choose puts the codon's path, if any, in place of the sentinel's, and
	// returns a way to fault whichever won.
	choose := func(file *string, own, override, overrideKey string) func(string, ...any) {
		in := config.in
		where := config.at + "/output/" + own
		if override != "" {
			*file = override
			in = l.main
			where = at + "/outputPaths/" + overrideKey
		}
		return func(format string, args ...any) { l.add(in.Errorf(where, format, args...)) }
	}
	faultLog := choose(&s.Output.File, "file", settings.OutputPaths.LogFile, "logFile")
	faultLast := choose(&s.Output.LastValueFile, "lastValueFile", settings.OutputPaths.LastValueFile, "lastValueFile")
	var logEndings, lastEndings []string
	if s.StructuredOutput != nil {
		logEndings = []string{".ndjson", ".jsonl"}
		lastEndings = []string{".json"}
	}
	checkOutputPath(s.Output.File, logEndings, faultLog)
	checkOutputPath(s.Output.LastValueFile, lastEndings, faultLast)

	log, logInWorkspace := SentinelPath(s.Output.File)
	last, lastInWorkspace := SentinelPath(s.Output.LastValueFile)
	if log != "." && log == last && logInWorkspace == lastInWorkspace {
		faultLast("%q is also the log, which each answer would wipe out; name another file", s.Output.LastValueFile)
	}
	return s
}

func checkOutputPath(written string, endings []string, fault func(string, ...any)) {
	clean, _ := SentinelPath(written)
	switch {
	case written == "":
	case strings.ContainsAny(written, "\\\x00"):
		fault("%q holds a backslash or a NUL character; write the path with /", written)
	case clean == "." || strings.HasSuffix(written, "/"):
		fault("%q is a folder; name a file", written)
	case !filepath.IsLocal(clean):
		fault("%q leaves the workspace; write a path inside it, or a bare name for the sentinel's own folder", written)
	case len(endings) > 0 && path.Ext(clean) != endings[0] && path.Ext(clean) != endings[len(endings)-1]:
		fault("with structuredOutput this file holds JSON; end %q in %s", written, strings.Join(endings, " or "))
	}
}
