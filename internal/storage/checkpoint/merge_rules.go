package checkpoint

import (
	"fmt"
	"path"
	"slices"

	"github.com/hankloom/hankloom/internal/sys/glob"
)

// spot is the path that a merge has reached, and the rules that hold there.
type spot struct {
	path string

	watched bool // .gitignore applies to what is inside
	rules   *glob.Ignore
	ignored bool

	union, first choice // the hank's

	// These hold for all that is under a path too.
	lenient   bool // a tool's cache or git's own notes: the first side wins
	appended  bool // a list of git's: every side's lines stay
	onlyGrows bool // git's objects: one side's cleaning must not take what another needs

	// inGit is set in the folder of a repository that is being merged.
	inGit bool
	// around is the folder that holds the path, if that is a .git.
	around *workingTree
}

func topSpot(rules MergeRules) (spot, error) {
	union, err := glob.NewSet(rules.Union)
	if err != nil {
		return spot{}, fmt.Errorf("merge.union: %w", err)
	}
	first, err := glob.NewSet(rules.First)
	if err != nil {
		return spot{}, fmt.Errorf("merge.first: %w", err)
	}
	return spot{watched: true, union: choice{scope: union.Root(), open: true}, first: choice{scope: first.Root(), open: true}}, nil
}

func (at spot) firstWins() bool  { return at.lenient || at.first.picked }
func (at spot) keepsLines() bool { return at.appended || at.union.picked }

// enter returns the spot of a changed entry of the folder.
func (at spot) enter(name string, l listing) spot {
	isDir := l.base.child(name).is(directory) || slices.ContainsFunc(l.changed[name], func(v version) bool { return v.node.is(directory) })
	inner := at.step(name, isDir)
	inner.lenient = inner.lenient || isNamedCache(name, inner.ignored, l)
	if name == gitName {
		inner.around = at.around
	}
	if !at.inGit {
		return inner
	}
	switch name {
	case "hooks", "modules": // a person's scripts, and repositories of their own
	case objectsName:
		inner.lenient = true
		inner.onlyGrows = true
	case logsName, "config", "info", "shallow":
		inner.lenient = true
		inner.appended = true
	default:
		inner.lenient = true
	}
	return inner
}

// step follows the globs and .gitignore one name down.
func (at spot) step(name string, isDir bool) spot {
	at.path = join(at.path, name)
	at.ignored = at.ignored || at.watched && at.rules.Ignores(at.path, isDir)
	at.watched = at.watched && !at.ignored && name != gitName
	at.union = at.union.step(at.path, isDir)
	at.first = at.first.step(at.path, isDir)
	if name == gitName {
		at.union = choice{} // a wide glob is not meant for these
	}
	at.inGit = false
	at.around = nil
	return at
}

// choice is how a list of globs stands at a path.
type choice struct {
	scope  glob.Scope
	open   bool // it may pick something inside
	picked bool
}

func (c choice) step(path string, isDir bool) choice {
	if !c.open {
		return choice{}
	}
	if !isDir {
		return choice{picked: c.scope.Picks(path)}
	}
	scope, open := c.scope.Enter(path)
	return choice{scope: scope, open: open, picked: open && scope.Whole()}
}

// rulesIn adds a merged folder's .gitignore to the rules above it.
func (m *merger) rulesIn(dir string, above *glob.Ignore, folder *node) (*glob.Ignore, error) {
	file := folder.child(ignoreFile)
	if !file.is(regular) {
		return above, nil
	}
	text, err := m.read(file, maxIgnoreFile)
	return above.With(join(dir, ""), string(text), nil), err
}

// A name alone seldom proves a cache: a folder called target may hold results.
var (
	// onlyCaches are names that nothing but a tool uses.
	onlyCaches = []string{
		"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox",
		".parcel-cache", ".turbo", ".eslintcache", ".zig-cache", ".dart_tool",
	}
	// cachesIfIgnored are names that a project may also keep sources under.
	cachesIfIgnored = []string{"node_modules", ".venv", ".gradle", ".next", ".nuxt", ".svelte-kit", ".cache"}
	// cachesBeside are caches if they are git-ignored, and their tool's project file lies beside them.
	cachesBeside = map[string][]string{
		"target": {"Cargo.toml", "pom.xml", "build.sbt"},
		"build":  {"build.gradle", "build.gradle.kts"},
	}
	// cacheMarks are the files by which tools mark their folders.
	cacheMarks = []string{"CACHEDIR.TAG", "pyvenv.cfg"}
	// cachesIfMarked need a mark, but no .gitignore.
	cachesIfMarked = []string{".venv", "venv", "env", "target"}
	// installMarks are what npm, pnpm and Yarn leave in a node_modules.
	installMarks = []string{".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"}
)

func isNamedCache(name string, ignored bool, beside listing) bool {
	if slices.Contains(onlyCaches, name) {
		return true
	}
	return ignored && (slices.Contains(cachesIfIgnored, name) || beside.has(cachesBeside[name]...))
}

func isMarkedCache(at spot, inside listing) bool {
	name := path.Base(at.path)
	if name == "node_modules" {
		return inside.has(installMarks...)
	}
	return (at.ignored || slices.Contains(cachesIfMarked, name)) && inside.has(cacheMarks...)
}
