package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/testing/agenttest"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

const gitAsAUser = "git -c user.name=t -c user.email=t@example.test"

// checkout is a user's repository with unfinished work in it.
type checkout struct {
	*world
	root string
}

func newCheckout(w *world, name string) checkout {
	c := checkout{world: w, root: w.path(name)}
	w.write(filepath.Join(name, "mine.txt"), "committed\n")
	c.sh("git init -q && git add mine.txt && " + gitAsAUser + " commit -qm base && echo unfinished > mine.txt")
	return c
}

func (c checkout) sh(line string) string {
	c.t.Helper()
	return c.startProgram("/bin/sh", "-c", `cd "$0" && `+line, c.root).wait(0)
}

// enterHook sets what git gives to a hook, for the programs that are started from here on.
func (c checkout) enterHook() {
	c.env = append(c.env, "GIT_DIR="+c.root+"/.git", "GIT_WORK_TREE="+c.root, "GIT_INDEX_FILE="+c.root+"/.git/index")
}

func (c checkout) checkUntouched() {
	c.t.Helper()
	equal(c.t, "the user's commits and changes", c.sh("git log --format=%s; git status -suno"), "base\n M mine.txt\n")
}

// committing commits to whichever repository git finds, and notes in NAME.git whether it found one.
func committing(name string) string {
	return "if " + gitAsAUser + " commit --allow-empty -qam " + name + "; then echo found; else echo none; fi > " + name + ".git"
}

// committingInTheData is committing from inside the data, which a branch reaches by a link.
func committingInTheData(name string) string {
	return "if " + gitAsAUser + " -C read_only_data_source commit --allow-empty -qam " + name +
		"; then echo found; else echo none; fi > " + name + ".git"
}

func nothingFound(names string) map[string]string {
	files := map[string]string{}
	for _, name := range words(names) {
		files[name+".git"] = "none\n"
	}
	return files
}

func TestAnAgentsGitStaysInTheWorkspace(t *testing.T) {
	w := newWorld(t)
	w.withClaude()
	w.env = append(w.env, "HANKLOOM_CODEX="+agenttest.Codex(t), "GIT_CEILING_DIRECTORIES=:/theirs")
	w.serve(func(r fakeapi.Request) fakeapi.Reply {
		name := codonOf(r)
		return doing(r, committing(name)+"; echo ${GIT_CEILING_DIRECTORIES##*:} >> ceilings")
	})
	c := newCheckout(w, "my:checkout")
	c.enterHook()
	must(t, os.Symlink(c.root, w.path("link")))
	w.hank(
		codon("builtin", `"harness": "builtin"`, rig(committing("rig"))),
		codon("claude", `"harness": "claude"`),
		on("gpt-5.6", codon("codex", `"harness": "codex"`, output("*.git", committing("gate")))),
	)
	w.run(0, words("hank.json data -e link/exec -o out")...)
	equal(t, "what git found", w.files("out"), nothingFound("rig builtin claude codex gate"))
	equal(t, "the user's own ceiling", w.read("link/exec/agentRoot/ceilings"), strings.Repeat("/theirs\n", 3))
	c.checkUntouched()
}

// committingBranches is a hank whose command and branches commit.
func committingBranches(w *world) {
	w.hank(
		shell("first", committing("first")),
		step("parallel", "fan", holding(shell("left", committing("left")), shell("right", committingInTheData("right")))),
		shell("last", "true", output("*.git", "")),
	)
}

func TestABranchsGitStaysInTheWorkspace(t *testing.T) {
	w := newWorld(t)
	c := newCheckout(w, "checkout")
	committingBranches(w)
	w.run(0, words("hank.json data --copy -e checkout/exec -o out")...)
	equal(t, "what git found", w.files("out"), nothingFound("first left right"))
	c.checkUntouched()
}

func TestGitStaysInTheWorkspaceOnAPool(t *testing.T) {
	t.Parallel()
	p := newPool(t, newCluster(t), "", signing)
	machine := p.machine()
	c := newCheckout(machine, "home") // the worker's folder is in it
	c.enterHook()
	p.workerOn(machine, "one")
	committingBranches(p.world)
	equal(t, "what git found", p.finish(p.submit()), nothingFound("first left right"))
	c.checkUntouched()
}

func TestGitAndGoWorkInsideACheckout(t *testing.T) {
	w := newWorld(t)
	c := newCheckout(w, "checkout")
	w.write("checkout/data/go.mod", "module example.test/hello\n\ngo 1.22\n")
	w.write("checkout/data/main.go", "package main\n\nfunc main() {}\n")
	c.enterHook()
	const subject = "git log --format=%s >> log.txt"
	w.hank(
		shell("build", "cp read_only_data_source/* . && go build -o before ."),
		shell("own", "git init -q && "+gitAsAUser+" commit --allow-empty -qm own && go build -o after . && "+subject),
		shell("data", "git -C read_only_data_source log --format=%s >> log.txt"),
		shell("declared", subject, `"env": {"GIT_DIR": `+quote(c.root+"/.git")+`}`, output("log.txt", "")),
	)
	w.run(0, words("hank.json checkout/data -e checkout/exec -o out")...)
	equal(t, "the workspace's repository, the data's, and the one that the hank names", w.read("out/log.txt"), "own\nbase\nbase\n")
	c.checkUntouched()
}
