package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/storage/bucket"
)

const (
	// Bytes beyond these limits go in objects of their own.
	inlineChange = 256 << 10
	inlineCommit = 1 << 20

	tailSize = 256
)

// changeSet is the changes of one commit. Files are read in the opposite order to
// that in which they are written, so whatever one names is in the set too.
type changeSet struct {
	mirror  *Mirror
	from    *writer
	logs    map[string]int64 // from the watch list
	changes []change
	inline  int64 // how many bytes the commit itself carries
}

// takeChanges finds what has changed since the writer's last commit, and stores the large parts.
func (m *Mirror) takeChanges(ctx context.Context, from *writer) (*changeSet, error) {
	c := &changeSet{mirror: m, from: from, logs: m.watched.current()}
	names := slices.AppendSeq(slices.Collect(maps.Keys(recordFiles)), maps.Keys(c.logs))
	// These are never removed, so a missing one does not empty the store.
	if _, err := c.addAll(ctx, highestFirst(names)); err != nil {
		return nil, err
	}
	return c, c.addRepository(ctx)
}

// settle tells the watch list that the set is in the store.
func (c *changeSet) settle() { c.mirror.watched.settle(c.logs, c.changes) }

// withdraw deletes the objects of a set that will never be committed. Their
// names have the epoch and the number, so no commit shares them.
func (c *changeSet) withdraw(ctx context.Context) {
	for _, ch := range c.changes {
		if ch.Blob != "" {
			_ = c.mirror.log.bucket.Delete(ctx, c.mirror.log.blobKey(ch.Blob)) // one that is left only takes space
		}
	}
}

// addAll returns the files that were there.
func (c *changeSet) addAll(ctx context.Context, names []string) (found []string, err error) {
	for _, name := range names {
		present, err := c.add(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("push %s: %w", name, err)
		}
		if present {
			found = append(found, name)
		}
	}
	return found, nil
}

func (c *changeSet) addRepository(ctx context.Context) error {
	present, err := c.addAll(ctx, []string{gitFolder + "/HEAD", gitFolder + "/config", gitFolder + "/index"})
	if err != nil || len(present) == 0 {
		return err
	}
	// The second round finds a ref that appeared while another was being read.
	for range 2 {
		refs, err := c.mirror.find(gitFolder + "/refs")
		if err != nil {
			return err
		}
		refs = append(refs, gitFolder+"/packed-refs")
		refs = slices.DeleteFunc(refs, func(name string) bool { return slices.Contains(present, name) })
		refs, err = c.addAll(ctx, highestFirst(refs))
		if err != nil {
			return err
		}
		present = append(present, refs...)
	}
	objects, err := c.addObjects(ctx)
	if err != nil {
		return err
	}
	gone := maps.Clone(c.from.git)
	for _, name := range append(present, objects...) {
		delete(gone, name)
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		c.changes = append(c.changes, change{Path: name, Removed: true})
	}
	return nil
}

// addObjects adds the new packs, and returns all that there are. If one is
// folded away before it is read, it looks again for the one that replaced it.
func (c *changeSet) addObjects(ctx context.Context) ([]string, error) {
	added := map[string]bool{}
	for {
		names, err := c.listObjects(ctx)
		if err != nil {
			return nil, err
		}
		fresh := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, pushed := c.from.git[name]
			return pushed || added[name]
		})
		found, err := c.addAll(ctx, fresh)
		if err != nil {
			return nil, err
		}
		for _, name := range found {
			added[name] = true
		}
		if len(found) == len(fresh) {
			c.changes = slices.DeleteFunc(c.changes, func(ch change) bool { return added[ch.Path] && !slices.Contains(names, ch.Path) })
			return names, nil
		}
	}
}

// listObjects lists until it sees the same twice, because a listing made
// during a fold can miss both the old packs and the new one.
func (c *changeSet) listObjects(ctx context.Context) ([]string, error) {
	var before []string
	for first := true; ctx.Err() == nil; first = false {
		names, err := c.mirror.find(gitFolder + "/objects")
		if err != nil {
			return nil, err
		}
		slices.Sort(names)
		if !first && slices.Equal(names, before) {
			return slices.DeleteFunc(names, func(name string) bool { return !paired(name, before) }), nil
		}
		before = names
	}
	return nil, ctx.Err()
}

// paired is false for a pack without its index, and the other way round.
func paired(name string, sorted []string) bool {
	ext := path.Ext(name)
	stem := strings.TrimSuffix(name, ext)
	_, pack := slices.BinarySearch(sorted, stem+".pack")
	_, index := slices.BinarySearch(sorted, stem+".idx")
	return ext == "" || pack && index
}

// add adds what is new in a file, and reports whether there is such a file.
func (c *changeSet) add(ctx context.Context, name string) (bool, error) {
	f, err := os.Open(c.mirror.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer f.Close()
	for {
		// A log that was rewritten under us is read anew.
		if err := c.addOpen(ctx, name, f); !errors.Is(err, bucket.ErrChanged) || ctx.Err() != nil {
			return true, err
		}
	}
}

func (c *changeSet) addOpen(ctx context.Context, name string, f *os.File) error {
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	pushed, known := c.from.files(name)[name]
	ch := change{Path: name, Size: info.Size()}
	appended := classOf(name).appended()
	if appended {
		ch, err = growth(f, ch, pushed)
		if err != nil {
			return err
		}
		if known && ch.Size == 0 && ch.Offset == pushed.end() {
			return nil
		}
	}
	small := ch.Size <= min(inlineChange, inlineCommit-c.inline)
	content, err := readContent(f, &ch, small)
	if err != nil {
		return err
	}
	if content.Size != ch.Size {
		return bucket.ErrChanged
	}
	ch.Sum = content.Sum
	if !appended && ch.Sum == pushed.Sum {
		return nil
	}
	if small {
		c.inline += ch.Size
	} else {
		ch.Blob = fmt.Sprintf("%s-%d-%s", c.from.epoch, c.from.next, ch.Sum)
		log := c.mirror.log
		if err := unlessExists(log.bucket.Create(ctx, log.blobKey(ch.Blob), content)); err != nil {
			return err
		}
	}
	c.changes = append(c.changes, ch)
	return nil
}

// readContent measures the bytes of a change. A small change keeps them, for its commit to carry.
func readContent(f *os.File, ch *change, small bool) (bucket.Content, error) {
	offset, size := ch.Offset, ch.Size
	if !small {
		return bucket.Measure(func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(f, offset, size)), nil })
	}
	ch.data = make([]byte, size)
	if err := readAt(f, ch.data, offset); err != nil {
		return bucket.Content{}, err
	}
	return bucket.Bytes(ch.data), nil
}

// growth narrows the change of a whole file to what follows the pushed bytes,
// if it still has those, and for JSON lines to whole lines.
func growth(f *os.File, whole, pushed change) (change, error) {
	ch := whole
	end := whole.Size
	if pushed.end() <= end {
		tail, err := tailSum(f, pushed.end())
		if err != nil {
			return ch, err
		}
		if tail == pushed.Tail {
			ch.Offset = pushed.end()
		}
	}
	var err error
	if strings.HasSuffix(ch.Path, ".jsonl") {
		end, err = lastLineEnd(f, ch.Offset, end)
		if err != nil {
			return ch, err
		}
	}
	ch.Size = end - ch.Offset
	ch.Tail, err = tailSum(f, end)
	return ch, err
}

// lastLineEnd returns where the last whole line between start and end ends.
func lastLineEnd(f *os.File, start, end int64) (int64, error) {
	buf := make([]byte, min(end-start, 32<<10))
	for end > start {
		chunk := buf[:min(end-start, int64(len(buf)))]
		end -= int64(len(chunk))
		if err := readAt(f, chunk, end); err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(chunk, '\n'); i >= 0 {
			return end + int64(i) + 1, nil
		}
	}
	return start, nil
}

// tailSum is a checksum of the last bytes before end.
func tailSum(f *os.File, end int64) (uint32, error) {
	tail := make([]byte, min(end, tailSize))
	err := readAt(f, tail, end-int64(len(tail)))
	return crc32.ChecksumIEEE(tail), err
}

func readAt(f *os.File, p []byte, offset int64) error {
	_, err := f.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return bucket.ErrChanged
	}
	return err
}
