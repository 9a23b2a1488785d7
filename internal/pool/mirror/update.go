package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

var errTampered = errors.New("a pulled file has been cut short or removed")

// update gathers what a stretch of the log does to each file, so that a file
// which was replaced or removed later is never fetched.
type update struct {
	mirror *Mirror
	files  map[string][]piece // no pieces means removed

	spool   *os.File // the bytes that came in commits
	spooled int64
}

type piece struct {
	change change
	at     int64 // in the spool
}

func (m *Mirror) newUpdate() *update { return &update{mirror: m, files: map[string][]piece{}} }

func (u *update) staged(name string) string { return filepath.Join(u.mirror.dir, stageFolder, name) }

func (u *update) discard() {
	if u.spool != nil {
		_ = u.spool.Close()
		_ = os.RemoveAll(u.mirror.path(stageFolder)) // or the next update does
	}
}

// add takes in a commit's changes to the wanted parts.
func (u *update) add(c *commit, wanted func(Parts) bool) error {
	for _, ch := range c.Changes {
		if !wanted(classOf(ch.Path).part()) {
			continue
		}
		if ch.Removed {
			u.files[ch.Path] = nil
			continue
		}
		pieces := u.files[ch.Path]
		if ch.Offset == 0 {
			pieces = nil
		} else if len(pieces) > 0 && pieces[len(pieces)-1].change.end() != ch.Offset {
			return u.mirror.log.damaged(c.Number)
		}
		at, err := u.keep(ch.data)
		if err != nil {
			return err
		}
		ch.data = nil
		u.files[ch.Path] = append(pieces, piece{change: ch, at: at})
	}
	return nil
}

// keep adds bytes to the spool, and returns where they are.
func (u *update) keep(data []byte) (at int64, err error) {
	if u.spool == nil {
		if err := u.openSpool(); err != nil {
			return 0, err
		}
	}
	at = u.spooled
	u.spooled += int64(len(data))
	_, err = u.spool.Write(data)
	return at, err
}

func (u *update) openSpool() (err error) {
	stage := u.mirror.path(stageFolder)
	if err := os.RemoveAll(stage); err != nil {
		return err
	}
	if err := os.MkdirAll(stage, 0o755); err != nil {
		return err
	}
	u.spool, err = os.Create(u.staged("spool"))
	return err
}

// preview shows an inspection the metadata and the timeline as the log has them so far.
func (u *update) preview(ctx context.Context, inspect Inspection) error {
	if inspect == nil {
		return nil
	}
	dir := execution.Dir(u.staged("preview"))
	defer os.RemoveAll(string(dir))
	for name, class := range recordFiles {
		if class.appended() || u.files[name] == nil {
			continue
		}
		if err := u.write(ctx, name, filepath.Join(dir.State(), name)); err != nil {
			return err
		}
	}
	return inspect(dir)
}

// apply changes the folder, but only when everything has been fetched and
// checked. Of the parts in whole, files that the store lacks are removed. After
// a crash it can be done again.
func (u *update) apply(ctx context.Context, whole Parts) error {
	if err := u.markStrays(whole); err != nil {
		return err
	}
	var written, removed []string
	for name, pieces := range u.files {
		switch {
		case pieces == nil:
			removed = append(removed, name)
		case !classOf(name).immutable() || !u.has(name, pieces[0].change.Sum):
			written = append(written, name)
		}
	}
	if err := bucket.Each(ctx, written, u.stage); err != nil {
		return err
	}
	folders := map[string]bool{}
	for _, name := range written {
		folders[filepath.Dir(u.mirror.path(name))] = true
	}
	written, err := u.installNewRepository(written)
	if err != nil {
		return err
	}
	for _, name := range lowestFirst(written) {
		if err := u.install(name); err != nil {
			return err
		}
	}
	for _, name := range highestFirst(removed) {
		if err := os.Remove(u.mirror.path(name)); err == nil {
			folders[filepath.Dir(u.mirror.path(name))] = true
		} else if unlessAbsent(err) != nil {
			return err
		}
	}
	return bucket.Each(ctx, slices.Collect(maps.Keys(folders)), func(_ context.Context, folder string) error {
		return durable.SyncDir(folder)
	})
}

func (u *update) markStrays(whole Parts) error {
	var local []string
	if whole&Record != 0 {
		local = slices.Collect(maps.Keys(recordFiles))
	}
	for part, folder := range map[Parts]string{Checkpoints: gitFolder, Logs: runsFolder} {
		if whole&part != 0 {
			names, err := u.mirror.find(folder)
			if err != nil {
				return err
			}
			local = append(local, names...)
		}
	}
	for _, name := range local {
		if _, known := u.files[name]; !known {
			u.files[name] = nil
		}
	}
	return nil
}

// has reports whether a local file has the given sum.
func (u *update) has(name, sum string) bool {
	content, err := bucket.Measure(func() (io.ReadCloser, error) { return os.Open(u.mirror.path(name)) })
	return err == nil && content.Sum == sum
}

// stage writes a file's new bytes aside.
func (u *update) stage(ctx context.Context, name string) error {
	pieces := u.files[name]
	if offset := pieces[0].change.Offset; offset > 0 {
		if info, err := os.Stat(u.mirror.path(name)); err != nil || info.Size() < offset {
			return fmt.Errorf("%s: %w", name, errTampered)
		}
	}
	return u.write(ctx, name, u.staged(name))
}

// write puts a file's new bytes in a new file at path.
func (u *update) write(ctx context.Context, name, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer f.Close()
	pieces := u.files[name]
	for _, p := range pieces {
		if err := u.copyPiece(ctx, p, f); err != nil {
			return fmt.Errorf("fetch %s: %w", name, err)
		}
	}
	if pieces[0].change.Offset > 0 {
		return nil // it is synced where it is appended
	}
	return f.Sync()
}

func (u *update) copyPiece(ctx context.Context, p piece, to io.Writer) error {
	if p.change.Blob == "" {
		_, err := io.Copy(to, io.NewSectionReader(u.spool, p.at, p.change.Size))
		return err
	}
	key := u.mirror.log.blobKey(p.change.Blob)
	err := bucket.Fetch(ctx, u.mirror.log.bucket, key, p.change.Sum, to)
	if errors.Is(err, bucket.ErrNotFound) {
		return fmt.Errorf("%s is missing, so the execution is %w", key, bucket.ErrDamaged)
	}
	return err
}

// installNewRepository moves a git folder that is new into place in one step,
// and returns the files that are left to install.
func (u *update) installNewRepository(names []string) ([]string, error) {
	inGit := func(name string) bool { return strings.HasPrefix(name, gitFolder+"/") }
	target := u.mirror.path(gitFolder)
	if _, err := os.Stat(target); err == nil || !slices.ContainsFunc(names, inGit) {
		return names, unlessAbsent(err)
	}
	// git wants the first two even when they are empty.
	for _, folder := range []string{u.staged(gitFolder + "/refs"), u.staged(gitFolder + "/objects/pack"), filepath.Dir(target)} {
		if err := durable.MkdirAll(folder); err != nil {
			return nil, err
		}
	}
	if err := os.Rename(u.staged(gitFolder), target); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, inGit), durable.SyncDir(filepath.Dir(target))
}

func (u *update) install(name string) error {
	offset := u.files[name][0].change.Offset
	if offset == 0 {
		if err := durable.MkdirAll(filepath.Dir(u.mirror.path(name))); err != nil {
			return err
		}
		return os.Rename(u.staged(name), u.mirror.path(name))
	}
	from, err := os.Open(u.staged(name))
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(u.mirror.path(name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer to.Close()
	if _, err := io.Copy(io.NewOffsetWriter(to, offset), from); err != nil {
		return err
	}
	return to.Sync()
}
