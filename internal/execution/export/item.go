package export

import (
	"io/fs"
	"path"
	"strings"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// item is a matched file, or a matched folder with all that is in it.
type item struct {
	record.Output
	// entries has the item's own first. An item with none keeps its Name, and nothing is copied for it.
	entries []checkpoint.Entry
	// preferred, unless empty, is the name to try first.
	preferred string
}

// group sorts entries under the match that brought them in.
func group(entries []checkpoint.Entry) []item {
	var items []item
	index := map[string]int{}
	for _, entry := range entries {
		i, ok := index[entry.Top]
		if !ok {
			i = len(items)
			index[entry.Top] = i
			items = append(items, item{Output: record.Output{Path: entry.Top, Name: entry.Top}})
		}
		items[i].entries = append(items[i].entries, entry)
	}
	return items
}

func outputsOf(items []item) []record.Output {
	var outputs []record.Output
	for _, it := range items {
		outputs = append(outputs, it.Output)
	}
	return outputs
}

// moved is the path that one of the item's entries has when the item goes by a name.
func (it item) moved(entry checkpoint.Entry, name string) string {
	return name + entry.Path[len(it.Path):]
}

// splitExtension splits a path where a number goes into it.
func splitExtension(name string) (stem, extension string) {
	extension = path.Ext(strings.TrimLeft(path.Base(name), "."))
	return strings.TrimSuffix(name, extension), extension
}

// linkMark tells the content of a link from that of a file which holds its target.
const linkMark = "link "

// contentOf names the bytes of a file or link. It is empty for a folder.
func contentOf(entry checkpoint.Entry) string {
	if entry.Mode&fs.ModeSymlink != 0 {
		return linkMark + entry.Blob
	}
	return entry.Blob
}
