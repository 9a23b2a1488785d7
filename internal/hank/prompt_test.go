package hank

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/hank/frontmatter"
	"github.com/hankloom/hankloom/internal/hank/jsonfile"
)

func (files tree) read(ref string) ([]byte, error) {
	content, ok := files[ref]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(content), nil
}

func TestPromptAssembly(t *testing.T) {
	files := tree{
		"one.md":    "\ufeff---\r\nname: One\r\n---\r\n\r\nRead <%DATA_DIR%>.\r\n<!-- spans\r\n",
		"two.md":    "---\nname: Two\n---\nfiles -->\nWrite.\n",
		"global.md": "---\nname: Kept\n---\nIn <%AGENT_ROOT%>.",
	}
	h := &Hank{GlobalSystemPromptFile: Refs{"global.md"}}
	got, err := h.PromptWith(&Step{PromptFile: Refs{"one.md", "two.md"}, AppendSystemPromptText: "Be brief.<!-- x -->"}, Values{Workspace: "/w"}, files.read)
	must(t, err)
	expect(t, Prompt{
		User:     "Read /w/read_only_data_source.\nWrite.",
		System:   "---\nname: Kept\n---\nIn /w.\n\nBe brief.",
		Metadata: &frontmatter.Fields{Name: "One"},
	}, got)

	got, err = (&Hank{}).PromptWith(&Step{PromptText: "---\nname: x\n---\n"}, Values{Workspace: "/w"}, nil)
	must(t, err)
	expect(t, Prompt{User: "---\nname: x\n---\n"}, got)
}

func TestPromptFailures(t *testing.T) {
	files := tree{"latin.md": "caf\xe9", "tags.md": "---\ntags: a\n---\n", "half.md": strings.Repeat("a", jsonfile.MaxSize/2+1)}
	for want, refs := range map[string]Refs{
		`"latin.md": line 1`: {"latin.md"}, "tags.md:2:1": {"tags.md"}, "limit of 8 MiB": {"half.md", "half.md"},
	} {
		if _, err := (&Hank{}).PromptWith(&Step{PromptFile: refs}, Values{Workspace: "/w"}, files.read); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", refs, err, want)
		}
	}
	if _, err := (&Hank{}).PromptWith(&Step{AppendSystemPromptFile: Refs{"gone"}}, Values{Workspace: "/w"}, files.read); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestRender(t *testing.T) {
	for _, c := range []struct{ text, workspace, want string }{
		{"<%AGENT_ROOT%> <%PROJECT_DIR%> <%EXECUTION_DIR%> <%AGENT_ROOT%>", "/w", "/w /w /w /w"},
		{"<% AGENT_ROOT %> <%agent_root%> <%ITEM%>", "/w", "<% AGENT_ROOT %> <%agent_root%> <%ITEM%>"},
		{"<%AGENT_ROOT%> -->", "/<%DATA_DIR%>/$1/<!--", "/<%DATA_DIR%>/$1/<!-- -->"},
		{"<%AGENT<!-- -->_ROOT%>", "/w", "<%AGENT_ROOT%>"},
		{"a<!-- 1\n2 -->\r\n\nb<!---->c", "/w", "a\nbc"},
		{"a<!-- x -->b<!-- open <%AGENT_ROOT%>", "/w", "ab<!-- open /w"},
	} {
		expect(t, c.want, Values{Workspace: c.workspace}.Render(c.text))
	}
}

func TestFrontmatter(t *testing.T) {
	for _, c := range []struct {
		name, text, body string
		want             *frontmatter.Fields
		warnings         int
	}{
		{"none", " Work.\n", " Work.\n", nil, 0},
		{"unclosed", "---\nname: a --- b\n", "---\nname: a --- b\n", nil, 0},
		{"longer rule", "----\nname: a\n----\n", "----\nname: a\n----\n", nil, 0},
		{"empty", "---\n---\nWork.\n---\nMore.", "Work.\n---\nMore.", nil, 0},
		{"YAML", "--- \nname: &n a --- b # c\nauthor: *n\nversion: 1.10\ndescription: >-\n  two\n  lines\ntags:\n  - x\n  - 2\n---\n\nWork.\n", "Work.",
			&frontmatter.Fields{Name: "a --- b", Author: "a --- b", Version: "1.10", Description: "two lines", Tags: []string{"x", "2"}}, 0},
		{"not YAML", "---\nname: x\nname: 'Step: one'\n# a: b\ndescription: do: this\nauthor:\ntags: [a, \"b\"]\n---\nWork.", "Work.",
			&frontmatter.Fields{Name: "Step: one", Description: "do: this", Tags: []string{"a", "b"}}, 0},
		{"no space", "---\nname:a\n---", "", &frontmatter.Fields{Name: "a"}, 0},
		{"text that YAML reads as a map", "---\nauthor: {{me}}\n---\nWork.", "Work.", &frontmatter.Fields{Author: "{{me}}"}, 0},
		{"block for a text", "---\nname: n\nauthor:\n  - a\n  - b\n---\nWork.", "Work.", &frontmatter.Fields{Name: "n"}, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, body, findings := splitFrontmatter("p.md", c.text)
			must(t, findings.Err())
			expect(t, c.want, got)
			expect(t, c.body, body)
			expect(t, c.warnings, len(findings))
		})
	}
}
