package hank

import (
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

var (
	parentSegment = regexp.MustCompile(`(^|[/{,])\.\.($|[/},])`)
	// foreignGlob finds extended globs and ranges, which JavaScript's matchers expand and ours does not.
	foreignGlob = regexp.MustCompile(`(^|[^\\])[@+?*!]\([^)]*\)|\{\w+\.\.\w+\}`)
)

func (l *loader) checkOutputs(s placed) {
	for i, group := range s.OutputFiles {
		at := item(s.at+"/outputFiles", i)
		l.checkPatterns(at+"/copy", group.Copy)
		for j, gate := range group.BeforeCopy {
			l.checkCommand(item(at+"/beforeCopy", j)+"/command/run", gate.Command.Run)
		}
	}
}

func (l *loader) checkArchive(s placed) {
	for i, pattern := range s.ArchiveOnSuccess {
		if at := item(s.at+"/archiveOnSuccess", i); strings.Contains(pattern, "..") {
			l.errorf(at, `%q holds "..", which is not allowed here; name a path inside the workspace`, pattern)
		} else {
			s.ArchiveOnSuccess[i] = l.cleanPattern(at, pattern)
		}
	}
}

func (l *loader) checkMerge(s placed) {
	l.checkPatterns(s.at+"/merge/union", s.Merge.Union)
	l.checkPatterns(s.at+"/merge/first", s.Merge.First)
}

func (l *loader) checkPatterns(at string, patterns []string) {
	for i, pattern := range patterns {
		patterns[i] = l.cleanPattern(item(at, i), pattern)
	}
}

// cleanPattern checks a workspace glob, and returns it without a leading "./".
func (l *loader) cleanPattern(at, pattern string) string {
	glob, negated := strings.CutPrefix(pattern, "!")
	switch {
	case !l.main.Kept(at):
	case glob == "":
		l.errorf(at, `the pattern is empty; write one, such as "src/**", or remove it`)
	case glob[0] == '/':
		l.errorf(at, "%q is outside the workspace; patterns start there, so remove the leading /", pattern)
	case parentSegment.MatchString(glob):
		l.errorf(at, `%q could leave the workspace; write it without ".."`, pattern)
	case strings.ContainsRune(glob, 0) || !doublestar.ValidatePattern(glob):
		l.errorf(at, "%q is not a valid glob; close each [ and {, or put a backslash before it", pattern)
	case foreignGlob.MatchString(pattern):
		l.warnf(at, "%q has an extended glob or a range, which is matched as plain text; write choices as {a,b}", pattern)
	}
	if rest, ok := strings.CutPrefix(glob, "./"); ok && rest != "" && rest[0] != '/' && rest[0] != '!' {
		if negated {
			return "!" + rest
		}
		return rest
	}
	return pattern
}
