package dataset

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/index"
	"golang.org/x/sys/unix"

	"github.com/hankloom/hankloom/internal/sys/glob"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// A repository's files are read here and not through go-git, which refuses to open
// one with an extension that it does not know. A file that cannot be read counts as missing.

// repository is where git keeps its files. A linked work tree shares common with others.
type repository struct{ dir, common string }

// readGitFiles gives a folder's place its ignore rules, and returns the repository that starts there, if one does.
func (s *scanner) readGitFiles(at *place, children []fs.DirEntry) (repo repository, found bool) {
	has := func(name string) bool {
		return slices.ContainsFunc(children, func(child fs.DirEntry) bool { return child.Name() == name })
	}
	prefix := at.name + "/"
	if at.name == "." {
		prefix = ""
	}
	if has(".git") {
		repo, found = repositoryAt(at.real)
	}
	if found {
		var none *glob.Ignore // the rules of the folders above end here
		at.rules = none.With(prefix, readText(filepath.Join(repo.common, "info", "exclude")), nil)
		for _, name := range repo.tracked() {
			s.tracked[prefix+name] = true
		}
	}
	if has(".gitignore") {
		at.rules = at.rules.With(prefix, readText(filepath.Join(at.real, ".gitignore")), nil)
	}
	return repo, found
}

func repositoryAt(folder string) (repository, bool) {
	dir := filepath.Join(folder, ".git")
	if elsewhere, ok := strings.CutPrefix(readText(dir), "gitdir:"); ok {
		dir = paths.From(folder, strings.TrimSpace(elsewhere))
	}
	repo := repository{dir: dir, common: dir}
	if common := strings.TrimSpace(readText(filepath.Join(dir, "commondir"))); common != "" {
		repo.common = paths.From(dir, common)
	}
	return repo, readText(filepath.Join(dir, "HEAD")) != ""
}

// readText is empty for all but a regular file.
func readText(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

func (r repository) tracked() []string {
	var files index.Index
	// The entries come first, so an extension that cannot be decoded costs none.
	_ = index.NewDecoder(strings.NewReader(readText(filepath.Join(r.dir, "index")))).Decode(&files)
	var names []string
	for _, e := range files.Entries {
		names = append(names, e.Name)
	}
	return names
}

// ref is a ref's value, and the file that holds it.
type ref struct{ value, file string }

func (r repository) refs() map[string]ref {
	refs := map[string]ref{}
	packed := filepath.Join(r.common, "packed-refs")
	for line := range strings.Lines(readText(packed)) {
		value, name, ok := strings.Cut(strings.TrimSpace(line), " ")
		if ok && strings.HasPrefix(name, "refs/") {
			refs[name] = ref{value: value, file: packed}
		}
	}
	read := func(dir, name string) {
		file := filepath.Join(dir, name)
		if value := strings.TrimSpace(readText(file)); value != "" {
			refs[name] = ref{value: value, file: file}
		}
	}
	_ = fs.WalkDir(os.DirFS(r.common), "refs", func(name string, _ fs.DirEntry, _ error) error {
		if !strings.HasSuffix(name, ".lock") {
			read(r.common, name)
		}
		return nil
	})
	read(r.dir, "HEAD")
	// Where refs are kept in tables, each change to one adds a table to this list.
	read(r.common, "reftable/tables.list")
	read(r.dir, "reftable/tables.list")
	return refs
}

// addRefs lists a repository's refs in place of its .git, most of which git rewrites on a mere look.
func (s *scanner) addRefs(folder place, repo repository) {
	refs := repo.refs()
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		e := s.entryAt(folder)
		e.Path = path.Join(folder.name, ".git", name)
		e.Kind = Ref
		e.Content = refs[name].value
		var st unix.Stat_t
		if err := unix.Stat(refs[name].file, &st); err == nil {
			e.written = time.Unix(0, st.Ctim.Nano())
		}
		s.listing.Entries = append(s.listing.Entries, e)
	}
}
