package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/sys/glob"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// Options say how data is scanned.
type Options struct {
	// Own are the absolute paths that belong to the run. Like executions, they are not data.
	Own []string
	// CacheDir is where the sums of files are kept between scans. With none, every file is read.
	CacheDir string
}

// Scan lists a file or a folder. It never opens a special file, and lists none.
func Scan(ctx context.Context, source string, opts Options) (*Listing, error) {
	return scanAt(ctx, source, opts, time.Now())
}

func scanAt(ctx context.Context, source string, opts Options, now time.Time) (*Listing, error) {
	root, err := filepath.EvalSymlinks(source)
	if err != nil {
		return nil, fmt.Errorf("read the data: %w", err)
	}
	s := &scanner{
		cache:   openCache(opts.CacheDir, root, now),
		own:     map[string]bool{},
		folders: map[string]string{},
		tracked: map[string]bool{},
	}
	for _, own := range opts.Own {
		if own != "" {
			s.own[paths.Resolved(own)] = true
		}
	}
	if !paths.IsDir(root) {
		s.listing.FileName = filepath.Base(source)
	}
	defer s.cache.save() // also what an interrupted scan has read
	if err := s.scan(ctx, root); err != nil {
		return nil, fmt.Errorf("read the data: %w", err)
	}
	return &s.listing, nil
}

type scanner struct {
	listing Listing
	cache   *cache
	own     map[string]bool
	// folders has the name under which each folder was listed, by its real path. None is listed twice, which ends every cycle.
	folders map[string]string
	// links wait until the walk is over, so that a folder is listed under its own name if it has one.
	links []pendingLink
	// tracked are the names that git tracks, and so never ignores.
	tracked map[string]bool
}

// place is a path in the data.
type place struct {
	// name leads to it from the top of the data, and real from the root with no link on the way.
	name, real string
	rules      *glob.Ignore
	incidental bool
	behindLink bool
}

type pendingLink struct {
	at place
	// entry is the link's index in the listing.
	entry int
}

func (s *scanner) scan(ctx context.Context, root string) error {
	var st unix.Stat_t
	if err := unix.Stat(root, &st); err != nil {
		return &fs.PathError{Op: "stat", Path: root, Err: err}
	}
	if err := s.add(ctx, place{name: ".", real: root}, &st); err != nil {
		return err
	}
	if len(s.listing.Entries) == 0 || s.listing.Entries[0].Content == unreadable {
		return &fs.PathError{Op: "open", Path: root, Err: fs.ErrPermission}
	}
	for i := 0; i < len(s.links); i++ { // following one can add more
		if err := s.follow(ctx, s.links[i]); err != nil {
			return err
		}
	}
	return nil
}

// add lists what is at a place.
func (s *scanner) add(ctx context.Context, at place, st *unix.Stat_t) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	e := s.entryAt(at)
	e.written = time.Unix(0, st.Ctim.Nano())
	index := len(s.listing.Entries)
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		e.Kind = Folder
		s.listing.Entries = append(s.listing.Entries, e)
		return s.readFolder(ctx, at, index)
	case unix.S_IFREG:
		e.Kind = File
		s.listing.Entries = append(s.listing.Entries, e)
		return s.readFile(ctx, at, index, st)
	case unix.S_IFLNK:
		target, err := os.Readlink(at.real)
		if err != nil {
			return unlessGone(err)
		}
		e.Kind = Link
		e.Target = target
		s.listing.Entries = append(s.listing.Entries, e)
		s.links = append(s.links, pendingLink{at: at, entry: index})
	}
	return nil
}

func (s *scanner) entryAt(at place) Entry {
	return Entry{Path: at.name, Incidental: at.incidental && !s.tracked[at.name], behindLink: at.behindLink}
}

// unlessGone forgives a file that was removed during the scan.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (s *scanner) readFile(ctx context.Context, at place, entry int, st *unix.Stat_t) error {
	e := &s.listing.Entries[entry]
	e.Executable = st.Mode&0o100 != 0
	sum, err := s.cache.sum(ctx, at.real, st)
	if errors.Is(err, fs.ErrPermission) {
		e.Content = unreadable
		return nil
	}
	e.Content = sum
	return unlessGone(err)
}

func (s *scanner) readFolder(ctx context.Context, at place, entry int) error {
	if first, seen := s.folders[at.real]; seen {
		s.listing.Entries[entry].Content = "the same as " + first
		return nil
	}
	s.folders[at.real] = at.name
	children, err := os.ReadDir(at.real)
	if errors.Is(err, fs.ErrPermission) {
		s.listing.Entries[entry].Content = unreadable
		return nil
	}
	if err != nil {
		return unlessGone(err)
	}

	repo, inRepo := s.readGitFiles(&at, children)
	for _, child := range children {
		if child.Name() == ".git" && inRepo {
			s.addRefs(at, repo)
			continue
		}
		if err := s.addChild(ctx, at, child); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) addChild(ctx context.Context, parent place, child fs.DirEntry) error {
	at := parent
	at.name = path.Join(parent.name, child.Name())
	at.real = filepath.Join(parent.real, child.Name())
	at.incidental = parent.incidental || isLitter(child.Name()) || parent.rules.Ignores(at.name, child.IsDir())
	if s.leavesOut(at, child.IsDir()) {
		return nil
	}
	var st unix.Stat_t
	err := unix.Lstat(at.real, &st)
	if errors.Is(err, fs.ErrPermission) {
		return nil // its folder can be listed, but not entered
	}
	if err != nil {
		return unlessGone(&fs.PathError{Op: "stat", Path: at.real, Err: err})
	}
	return s.add(ctx, at, &st)
}

// leavesOut reports whether a place is not data, and notes it if so.
func (s *scanner) leavesOut(at place, isDir bool) bool {
	// What the kernel shows there is made up at each reading, and some of it never ends.
	ofKernel := within(at.real, []string{"/proc", "/sys"})
	if s.own[at.real] || ofKernel || (isDir && execution.Dir(at.real).IsBegun()) {
		s.listing.LeftOut = append(s.listing.LeftOut, at.name)
		return true
	}
	return false
}

// follow lists what lies behind a link. One that leads nowhere counts by its text alone.
func (s *scanner) follow(ctx context.Context, link pendingLink) error {
	real, err := filepath.EvalSymlinks(link.at.real)
	if err != nil {
		return nil //nolint:nilerr // it dangles, loops or may not be followed
	}
	var st unix.Stat_t
	if err := unix.Stat(real, &st); err != nil {
		return unlessGone(&fs.PathError{Op: "stat", Path: real, Err: err})
	}
	at := place{name: link.at.name, real: real, incidental: s.listing.Entries[link.entry].Incidental, behindLink: true}
	kind := st.Mode & unix.S_IFMT
	if s.leavesOut(at, kind == unix.S_IFDIR) {
		return nil
	}
	e := &s.listing.Entries[link.entry]
	e.written = time.Unix(0, max(e.written.UnixNano(), st.Ctim.Nano()))
	switch kind {
	case unix.S_IFDIR:
		return s.readFolder(ctx, at, link.entry)
	case unix.S_IFREG:
		return s.readFile(ctx, at, link.entry, &st)
	}
	return nil
}
