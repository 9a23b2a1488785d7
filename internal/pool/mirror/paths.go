package mirror

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

// Parts is a set of an execution's parts.
type Parts int

const (
	// Record is the metadata, the timeline, and the logs of package record.
	Record Parts = 1 << iota
	// Checkpoints is the git folder.
	Checkpoints
	// Logs is everything under runs/ and sentinels/.
	Logs
	// All is every part.
	All = Record | Checkpoints | Logs
)

const (
	gitFolder       = "checkpoints/.hankweavecheckpoints"
	runsFolder      = "runs"
	sentinelsFolder = "sentinels"
)

// class is a kind of mirrored file. A file may name what is in a lower class,
// so a push reads from the highest down and a pull writes from the lowest up.
type class int

const (
	unmirrored class = iota
	packIndex
	gitObject
	packedRefs
	snapshotRef
	otherRef
	gitSetting
	sentinelFile
	runLog
	recordLog
	timeline
	metadata
)

const metadataFile = "execution-meta.json"

// recordFiles are the files of the Record part, by their paths from the state folder.
var recordFiles = classifyRecordFiles()

func classifyRecordFiles() map[string]class {
	classes := map[string]class{metadataFile: metadata}
	for _, file := range record.Files() {
		if file.Appended {
			classes[file.Path] = recordLog
		} else {
			classes[file.Path] = timeline
		}
	}
	return classes
}

var objectName = regexp.MustCompile(`^objects/(pack/[^./][^/]*\.(pack|idx)|[0-9a-f]{2}/[0-9a-f]{38})$`)

// classOf takes a path from the state folder. It is all that stands between a
// path from the store and the disk.
func classOf(name string) class {
	if !fs.ValidPath(name) || strings.Contains(name, "\x00") || strings.HasPrefix(path.Base(name), durable.TempPrefix) {
		return unmirrored
	}
	if strings.HasPrefix(name, runsFolder+"/") {
		return runLog
	}
	if strings.HasPrefix(name, sentinelsFolder+"/") {
		return sentinelFile
	}
	git, ok := strings.CutPrefix(name, gitFolder+"/")
	switch {
	case !ok:
		return recordFiles[name]
	case objectName.MatchString(git):
		if path.Ext(git) == ".idx" {
			return packIndex
		}
		return gitObject
	case strings.HasSuffix(git, ".lock"):
		return unmirrored
	case git == "packed-refs":
		return packedRefs
	case strings.HasPrefix(git, "refs/hankloom/"):
		return snapshotRef
	case strings.HasPrefix(git, "refs/"):
		return otherRef
	case git == "HEAD" || git == "config" || git == "index":
		return gitSetting
	}
	return unmirrored
}

func (c class) part() Parts {
	switch {
	case c == unmirrored:
		return 0
	case c <= gitSetting:
		return Checkpoints
	case c == runLog || c == sentinelFile:
		return Logs
	}
	return Record
}

func (c class) immutable() bool { return c == packIndex || c == gitObject }
func (c class) appended() bool  { return c == runLog || c == recordLog }

// lowestFirst sorts paths by class.
func lowestFirst(names []string) []string {
	classes := make(map[string]class, len(names))
	for _, name := range names {
		classes[name] = classOf(name)
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(classes[a], classes[b]), cmp.Compare(a, b)) })
	return names
}

func highestFirst(names []string) []string {
	slices.Reverse(lowestFirst(names))
	return names
}

// find lists the mirrored files in a folder and below it.
func (m *Mirror) find(folder string) ([]string, error) {
	entries, err := os.ReadDir(m.path(folder))
	if err != nil {
		return nil, unlessAbsent(err)
	}
	var names []string
	for _, e := range entries {
		name := filepath.Join(folder, e.Name())
		if e.IsDir() {
			below, err := m.find(name)
			if err != nil {
				return nil, err
			}
			names = append(names, below...)
		} else if e.Type().IsRegular() && classOf(name) != unmirrored {
			names = append(names, name)
		}
	}
	return names, nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
