package proc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func scratch(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestCeilingsComeBeforeTheUsersOwn(t *testing.T) {
	dir := scratch(t)
	g := groupOf(t, Runner{Workspace: dir + "/work"}.ForBranch(dir+"/branch/work"))
	cmd := shell("", "env | grep ^GIT_")
	cmd.Env = append(cmd.Env, GitCeilings+"=:/theirs")
	if got, want := succeed(t, g, cmd), GitCeilings+"="+dir+"/branch:"+dir+"::/theirs\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAColonIsNamedByALinkThatLastsAsLongAsTheGroup(t *testing.T) {
	parent := filepath.Join(scratch(t), "a:b")
	succeed(t, newGroup(t), shell("", "mkdir "+parent))
	t.Setenv("TMPDIR", parent)
	g := groupOf(t, Runner{Workspace: parent + "/work"})
	ceiling := func() string {
		link := succeed(t, g, shell("", "printf %s $"+GitCeilings))
		if target, _ := os.Readlink(link); target != parent || strings.Contains(link, ":") {
			t.Fatalf("%q leads to %q", link, target)
		}
		return link
	}
	if err := os.RemoveAll(filepath.Dir(ceiling())); err != nil {
		t.Fatal(err)
	}
	remade := ceiling()
	if err := g.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Lstat(filepath.Dir(remade)); err == nil {
		t.Errorf("%s is still there", remade)
	}
}

func TestGitStaysInTheWorkspace(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs git")
	}
	for name, c := range map[string]struct{ layOut, workspace, ceilings string }{
		"plain":                        {layOut: "mkdir -p outer/exec/work", workspace: "outer/exec/work"},
		"right below the repository":   {layOut: "mkdir outer/work", workspace: "outer/work"},
		"reached by a link":            {layOut: "mkdir -p outer/exec/work; ln -s outer/exec link", workspace: "link/work"},
		"itself a link":                {layOut: "mkdir outer/real exec; ln -s ../outer/real exec/work", workspace: "exec/work"},
		"a colon":                      {layOut: "mkdir -p outer/12:30/work", workspace: "outer/12:30/work"},
		"a colon behind a link":        {layOut: "mkdir -p outer/a:b/work; ln -s outer/a:b link", workspace: "link/work"},
		"a colon and an empty ceiling": {layOut: "mkdir -p outer/a:b/work", workspace: "outer/a:b/work", ceilings: ":/theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := scratch(t)
			succeed(t, newGroup(t), shell(dir, "git init -q outer && "+c.layOut))
			workspace := filepath.Join(dir, c.workspace)
			top := func(g *Group, first string) string {
				cmd := shell(workspace, first+"; git rev-parse --show-toplevel 2>/dev/null || echo none")
				cmd.Env = append(cmd.Env, GitCeilings+"="+c.ceilings)
				return strings.TrimSpace(succeed(t, g, cmd))
			}
			if got := top(newGroup(t), "mkdir sub"); got != dir+"/outer" {
				t.Fatalf("without a workspace git finds %q, so this tests nothing", got)
			}

			g := groupOf(t, Runner{Workspace: workspace})
			for _, first := range []string{"true", "cd sub"} {
				if got := top(g, first); got != "none" {
					t.Errorf("after %q git finds %q", first, got)
				}
			}
			want, _ := filepath.EvalSymlinks(workspace)
			if got := top(g, "git init -q; cd sub"); got != want {
				t.Errorf("the workspace's own repository: got %q, want %q", got, want)
			}
		})
	}
}

func TestEveryVariableThatGitCallsLocalIsHeldBack(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs git")
	}
	for name := range strings.FieldsSeq(succeed(t, newGroup(t), shell(t.TempDir(), "git rev-parse --local-env-vars"))) {
		isSetting := name == "GIT_CONFIG_COUNT" || name == "GIT_CONFIG_PARAMETERS"
		if Inheritable(name) != isSetting {
			t.Errorf("%s: Inheritable is %v", name, Inheritable(name))
		}
	}
}
