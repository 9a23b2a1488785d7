package hank

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
	"github.com/hankloom/hankloom/internal/hank/model"
)

func resolve(name string) (model.Spec, error) {
	switch name {
	case "haiku", "sonnet", "opus":
		return model.Spec{Provider: "anthropic", ID: "claude-" + name, Price: &model.Price{Input: 1}}, nil
	case "claude-haiku":
		return resolve("haiku")
	case "unpriced":
		return model.Spec{Provider: "local", ID: name}, nil
	}
	return model.Spec{}, fmt.Errorf("unknown model %q", name)
}

// tree is files by path. A content of "|" makes a pipe, and "-> x" a symbolic link.
type tree map[string]string

// mark stands in a test's file where its finding must point.
const mark = "§"

func (files tree) write(t testing.TB, dir string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			must(t, os.Symlink(target, path))
		} else if content == "|" {
			must(t, syscall.Mkfifo(path, 0o644))
		} else {
			must(t, os.WriteFile(path, []byte(strings.ReplaceAll(content, mark, "")), 0o644))
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, files tree) (*Hank, jsonfile.Findings) {
	t.Helper()
	dir := t.TempDir()
	files.write(t, dir)
	return Load(dir, Options{Resolve: resolve})
}

func mustLoad(t *testing.T, files tree) *Hank {
	t.Helper()
	h, findings := load(t, files)
	must(t, findings.Err())
	return h
}

// hankOf is a hank with the root fields, which end in a comma, and the steps.
func hankOf(root string, steps ...string) string {
	return "{" + root + "\n\"hank\": [\n" + strings.Join(steps, ",\n") + "\n]}"
}

// codon is a valid codon with the fields added, or put in place of its own.
func codon(id, fields string) string {
	text := "{"
	for _, field := range [][2]string{{"id", id}, {"name", id}, {"model", "haiku"}, {"continuationMode", Fresh}} {
		if !strings.Contains(fields, `"`+field[0]+`": `) {
			text += fmt.Sprintf("%q: %q, ", field[0], field[1])
		}
	}
	if !strings.Contains(fields, `"promptFile"`) && !strings.Contains(fields, `"promptText"`) {
		text += `"promptText": "Work.",`
	}
	return text + "\n" + fields + "}"
}

// one is a hank of one codon, "a", with the fields.
func one(fields string) string { return hankOf("", codon("a", fields)) }

// loop is a loop, "l", of two iterations unless the fields, which end in a comma, say otherwise.
func loop(fields string, codons ...string) string {
	if !strings.Contains(fields, "terminateOn") {
		fields += `"terminateOn": {"type": "iterationLimit", "limit": 2},`
	}
	return `{"type": "loop", "id": "l", "name": "L", ` + fields + "\n\"codons\": [\n" + strings.Join(codons, ",\n") + "]}"
}

func copying(from, to string) string {
	return `"rigSetup": [{"type": "copy", "copy": {` + from + `, ` + to + `}}]`
}

func running(run string) string { return `"rigSetup": [{"type": "command", "command": {` + run + `}}]` }

// sentinel is a valid sentinel with the fields added, or put in place of its own.
func sentinel(fields string) string {
	text := `{"name":"S", "model":"haiku", `
	for _, field := range [][2]string{
		{`"id"`, `"id":"s",`}, {`"trigger"`, `"trigger":{"type":"event", "on":["*"]},`},
		{`"execution"`, `"execution":{"strategy":"immediate"},`}, {`"userPrompt`, `"userPromptText":"Well?",`},
	} {
		if !strings.Contains(fields, field[0]) {
			text += field[1]
		}
	}
	return text + "\n" + fields + "}"
}

// findingCase is a hank that has exactly one finding of the severity under test.
type findingCase struct {
	name, hank, path, message string
	files                     tree
}

func runCases(t *testing.T, severity jsonfile.Severity, cases []findingCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			files := tree{"hank.json": c.hank, "p.md": "Work.", "src/main.go": "package main"}
			for name, content := range c.files {
				files[name] = content
			}
			dir := t.TempDir()
			files.write(t, dir)
			h, findings := Load(dir, Options{Resolve: resolve})
			if severity == jsonfile.Error {
				findings = findings.Errors()
			}
			if (h == nil) != (severity == jsonfile.Error) || len(findings) != 1 {
				t.Fatalf("loaded: %v; want one %s, got %q", h != nil, severity, findings)
			}
			got := findings[0]
			want := jsonfile.Finding{Severity: severity, Path: c.path, Message: got.Message}
			for name, content := range files {
				if before, _, ok := strings.Cut(content, mark); ok {
					want.File, want.Line = filepath.Join(dir, name), 1+strings.Count(before, "\n")
					want.Column = 1 + utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])
				}
			}
			if got != want || !strings.Contains(got.Message, c.message) {
				want.Message = "…" + c.message + "…"
				t.Errorf("\n got %s\nwant %s", got, want)
			}
		})
	}
}
