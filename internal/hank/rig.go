package hank

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/steptype"
)

// dataLink is the workspace's link to the user's input.
const dataLink = "read_only_data_source"

// destructive finds commands that can wipe more than the workspace. It takes
// "format" as a program only, so that "npm run format" passes.
var destructive = regexp.MustCompile(`rm\s+-rf\s+[/~]|>\s*/dev/sda|(?i:(?:^|[;&|(\n])\s*format\s|del\s+/s\s+/q\s+c:)`)

func (l *loader) checkRig(s placed) {
	for i := range s.RigSetup {
		rig := &s.RigSetup[i]
		at := item(s.at+"/rigSetup", i)
		switch rig.Type {
		case RigCopy:
			l.checkCopySource(at+"/copy/from", &rig.Copy.From)
			rig.Copy.To = l.cleanTarget(at+"/copy/to", rig.Copy.To)
		case RigCommand:
			l.checkCommand(at+"/command/run", rig.Command.Run)
			if found := destructive.FindString(rig.Command.Run); found != "" {
				l.warnf(at+"/command/run", "%q can destroy files outside the workspace; "+
					"make sure that it is meant", strings.TrimSpace(found))
			}
		}
	}
	strict := slices.IndexFunc(s.RigSetup, func(rig RigItem) bool { return rig.Type != "" && !rig.AllowFailure })
	if s.inLoop() && strict >= 0 {
		l.warnf(item(s.at+"/rigSetup", strict),
			`this runs in every iteration, and one failure fails the codon; add "allowFailure": true if it need not succeed`)
	}
}

func (l *loader) checkCommand(at, run string) {
	switch {
	case run == "": // the schema has said so
	case strings.TrimSpace(run) == "":
		l.errorf(at, "the command is only white space; write one, or remove it")
	case strings.ContainsRune(run, 0):
		l.errorf(at, "a command cannot hold a NUL character; remove it")
	default:
		l.checkUnspliced(at, run)
	}
}

// cleanTarget returns copy.to as a clean workspace path, or "" if it is wrong.
func (l *loader) cleanTarget(at, to string) string {
	clean := path.Clean(strings.TrimLeft(to, "/"))
	first, _, _ := strings.Cut(clean, "/")
	switch {
	case to == "": // the schema has said so
	case strings.ContainsRune(to, 0):
		l.errorf(at, "%q holds a NUL character; remove it", to)
	case clean == ".":
		l.errorf(at, `%q is the workspace itself, which the copy would delete; include the final name, such as "src"`, to)
	case climbs(clean):
		l.errorf(at, "%q leaves the workspace; name a path inside it", to)
	case strings.EqualFold(first, dataLink): // some file systems ignore case
		l.errorf(at, "%q would write into your input data, which %s links to; copy to another name", to, dataLink)
	default:
		if to[0] == '/' {
			l.warnf(at, "%q is taken as %q in the workspace; remove the leading /", to, clean)
		}
		return clean
	}
	return ""
}

// checkCopyOverlaps warns of a copy that deletes what an earlier one brought.
// The same copy again, in a loop or a later step, means to refresh its files.
func (l *loader) checkCopyOverlaps() {
	type copied struct {
		by placed
		Copy
	}
	under := map[string]copied{} // for a path, the latest copy at or below it
	for s := range l.hank.all() {
		for i, rig := range s.RigSetup {
			to := rig.Copy.To
			if rig.Type != RigCopy || to == "" {
				continue
			}
			if earlier, ok := under[to]; ok && earlier.Copy != rig.Copy && !apart(earlier.by, s) {
				l.warnf(item(s.at+"/rigSetup", i)+"/copy/to",
					"%q is deleted before this copy, and with it %q, which %s %q copies; copy to another name to keep both",
					to, earlier.To, earlier.by.Type, earlier.by.ID)
			}
			for end := len(to); end > 0; end = strings.LastIndexByte(to[:end], '/') {
				under[to[:end]] = copied{by: s, Copy: rig.Copy}
			}
		}
	}
}

// apart reports whether two steps are in different branches of one parallel.
func apart(a, b placed) bool {
	for p := range a.around() {
		if strings.HasPrefix(b.at, p.at+"/") {
			return p.Type == steptype.Parallel && a.Step != b.Step
		}
	}
	return false
}
