package checkpoint

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// sh runs a script in the workspace, with git cut off from the machine's settings. In it,
// "save FILE TEXT" adds a line to a file, and commits that with the text as its subject.
func (f *fixture) sh(script string) string {
	f.t.Helper()
	const save = `save() { mkdir -p "$(dirname "$1")"; echo "$2" >> "$1"; git add "$1"; git commit -qm "$2"; }; `
	cmd := exec.Command("/bin/sh", "-ec", save+script)
	cmd.Dir = f.dirs.Workspace
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + f.base, "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C",
		"GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@example.invalid", "GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@example.invalid",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

// afterScripts runs each script in a branch of its own, and returns their snapshots.
func (f *fixture) afterScripts(base string, scripts ...string) []string {
	f.t.Helper()
	var snapshots []string
	for _, script := range scripts {
		branch := f.branch(base)
		branch.sh(script)
		snapshots = append(snapshots, branch.snapshot())
	}
	return snapshots
}

func TestMergeOfRepositories(t *testing.T) {
	t.Parallel()
	skipIfShort(t, "needs git")
	const start = "git init -qb main; seq 5 > text; git add text; git commit -qm base; "
	const subjects = "git log --no-merges --format=%s | sort; "
	for name, c := range map[string]struct {
		base, in   string
		branches   []string
		rules      MergeRules
		look, want string
	}{
		"commits on one branch": {
			base: start, branches: []string{"save d/a a; save d/a a2", "git status -s", "save d/b b", "git rm -q text; git commit -qm c"},
			look: subjects + "git ls-files", want: "a a2 b base c d/a d/b",
		},
		"one file, by line": {
			base: start, branches: []string{"(echo top; seq 5) > text; git commit -qam a", "save text b"},
			look: "git show HEAD:text", want: "top 1 2 3 4 5 b",
		},
		"a rule settles the commit too": {
			base: start, branches: []string{"save text a", "save text b"}, rules: MergeRules{Union: []string{"**"}},
			look: "git show HEAD:text", want: "1 2 3 4 5 a b",
		},
		"branches and tags of their own": {
			base:     start,
			branches: []string{"git checkout -qb fa; save a a; git tag -am one v1", "git checkout -qb fb; save b b; git tag v1; git tag v2"},
			look:     subjects + "git branch --show-current; git branch --merged HEAD --format='%(refname:short)'; git tag --merged",
			want:     "a b base main fa fb main v1 v1-branch-1 v2",
		},
		"a branch that is not checked out": {
			base:     start + "git branch side; git branch old",
			branches: []string{"git switch -q side; save a a; git switch -q main; git branch -qd old; git branch x", "git switch -q side; save b b; git switch -q main; git branch x/y"},
			look:     subjects + "git ls-tree --name-only side; git branch --format='%(refname:short)'", want: "base a b text main side x-ref x/y",
		},
		"staged, unstaged and stashed": {
			base:     start,
			branches: []string{"save a a; echo s >> text; git stash -q; echo x > staged; git add staged", "save b b; echo t >> text; git stash -q; echo y >> b"},
			look:     "git status -s; git stash list | wc -l; git reset -q --hard; git stash drop -q; git stash drop -q", want: "M b A staged 2",
		},
		"packed and cleaned": {
			base:     start + "git tag old; git tag stays; git gc -q; save more more",
			branches: []string{"save a a; git tag -d old; git gc -q --prune=now", "save b b; git gc -q", "git checkout -q --detach; save c c"},
			look:     subjects + "git tag", want: "a b base c more stays",
		},
		"each made the repository": {
			branches: []string{"git init -qb main; save a a", "git init -qb main; save b b"}, look: subjects, want: "a b",
		},
		"nested, and ignored": {
			base: start + "save .gitignore deep; mkdir -p deep/er; cd deep/er; " + start, in: "deep/er",
			branches: []string{"save x x; cd deep/er; save a a", "cd deep/er; save b b"}, look: subjects, want: "a b base",
		},
		"a submodule": {
			base:     "mkdir sub; cd sub; " + start + "cd ..; " + start + "git submodule -q add ./sub sub; git submodule -q absorbgitdirs >/dev/null; git commit -qm sub",
			branches: []string{"cd sub; save a a; cd ..; git commit -qam a", "cd sub; save b b; cd ..; git commit -qam b"},
			look:     "cd sub; git fsck --no-dangling; " + subjects, want: "a b base",
		},
		"a shallow clone": {
			base: "mkdir up; cd up; " + start + "save m m; save n n; cd ..; git clone -q --depth 1 file://$PWD/up c", in: "c",
			branches: []string{"cd c; git checkout -q --orphan o; save a a", "cd c; save b b"}, look: subjects, want: "a b n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, Options{})
			f.sh(c.base)
			base := f.snapshot()
			req := mergeOf(base, f.afterScripts(base, c.branches...)...)
			req.Rules = c.rules
			merged := f.mergeWith(req)
			equal(t, "conflicts", merged.Conflicts, nil)
			f.bring(base, merged.ID)
			enter := "cd ./" + c.in + "; "
			equal(t, "git fsck", f.sh(enter+"git fsck --strict --full --no-dangling"), "")
			equal(t, c.look, f.sh(enter+c.look), c.want)
			equal(t, "git status", f.sh(enter+"git status -s"), "")
			f.sh(enter + "save after after; git gc -q")
			f.fsck()
		})
	}
}

func TestMendingAConflictInARepository(t *testing.T) {
	t.Parallel()
	skipIfShort(t, "needs git")
	f := newFixture(t, Options{})
	f.sh("git init -qb main; save text base")
	base := f.snapshot()
	req := mergeOf(base, f.afterScripts(base, "save text a; save a a2", "save text b")...)
	equal(t, "conflicts", f.mergeWith(req).Conflicts, []Conflict{between("text", 0, 1)})

	f.sh("save text mine")
	req = withEdit(req, f.snapshot())
	f.bring(req.Main.Snapshot, f.mergeWith(req).ID)
	equal(t, "the repository", f.sh("git status -s; git log --no-merges --format=%s | sort; cat text"), "a a2 b base mine base mine")
}

func TestARepositoryThatCannotBeReadIsAConflict(t *testing.T) {
	t.Parallel()
	skipIfShort(t, "needs git")
	f := newFixture(t, Options{})
	f.sh("git init -q --object-format=sha256; save text base")
	base := f.snapshot()
	equal(t, "after a look", f.merge(base, f.afterScripts(base, "git status", "git status")...).Conflicts, nil)
	conflicts := f.merge(base, f.afterScripts(base, "save a a", "save b b")...).Conflicts
	equal(t, "conflicts", len(conflicts), 1)
	equal(t, "its path and cause", conflicts[0].Path == ".git" && strings.Contains(conflicts[0].Why, "SHA-1"), true)
}
