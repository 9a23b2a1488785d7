package dataset

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
)

// An execution's metadata has a short hash of its data, which covers only a part of it. That
// is all that the first release recorded, so for its executions the files' times speak for the rest.

// unhashedFolders are left out of the hash, as are dot-names and what lies behind links.
var unhashedFolders = []string{"node_modules", "__pycache__", "dist", "build"}

func (e Entry) hashed() bool {
	if e.Path == "." {
		return true
	}
	names := strings.Split(e.Path, "/")
	for i, name := range names {
		isFolder := i < len(names)-1 || e.Kind == Folder
		if strings.HasPrefix(name, ".") || (isFolder && slices.Contains(unhashedFolders, name)) {
			return false
		}
	}
	return !e.behindLink
}

// Hash is the metadata's hash of data that has just been scanned, without the paths in skip.
func (l *Listing) Hash(skip []string) string {
	sum := sha256.New()
	for _, e := range l.Entries {
		if !e.hashed() || within(e.Path, skip) {
			continue
		}
		name := strings.TrimPrefix(e.Path, ".") // a lone file has none
		switch {
		case e.Kind == Link:
			fmt.Fprintf(sum, "link %q %q\n", name, e.Target)
		case e.Kind == File && e.Content == unreadable:
			fmt.Fprintf(sum, "file %q \n", name)
		case e.Kind == File:
			fmt.Fprintf(sum, "file %q %s\n", name, e.Content)
		}
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}

// UnhashedSince lists, of data that has just been scanned, what may have changed since a time without changing its Hash.
func (l *Listing) UnhashedSince(since time.Time, skip []string) Changes {
	// In a copy everything is new, so that the times of its folders tell nothing.
	original := slices.ContainsFunc(l.Entries, func(e Entry) bool { return e.Kind == File && e.written.Before(since) })
	holdsOwn := parentsOf(slices.Concat(skip, l.LeftOut))
	var changes Changes
	for _, e := range l.Entries {
		if e.written.Before(since) || within(e.Path, skip) {
			continue
		}
		unseen := !e.hashed() || (e.Kind == Link && e.Content != "")
		mayHaveLostOne := original && e.Kind != File
		if (unseen || mayHaveLostOne) && !holdsOwn[e.Path] {
			changes = append(changes, Change{Path: e.Path, How: "was written later"})
		}
	}
	return changes
}
