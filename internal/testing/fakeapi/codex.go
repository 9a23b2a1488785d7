package fakeapi

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const (
	codexShell = "exec_command"
	codexPatch = "apply_patch"
)

// forCodex does with Codex's tools, if they are on offer, what a call does with
// Claude Code's, so that one script drives both. A patch works on whole lines.
func forCodex(c Call, tools []string) Call {
	var in struct {
		Command string `json:"command"`
		Path    string `json:"file_path"`
		Content string `json:"content"`
		Old     string `json:"old_string"`
		New     string `json:"new_string"`
	}
	if !slices.Contains(tools, codexShell) || json.Unmarshal([]byte(c.Input), &in) != nil {
		return c
	}
	shell := func(command string) Call {
		return Call{Name: codexShell, Input: fmt.Sprintf(`{"cmd":%s,"yield_time_ms":30000}`, quote(command))}
	}
	patch := func(body string) Call {
		return Call{Name: codexPatch, Input: "*** Begin Patch\n" + body + "*** End Patch"}
	}
	switch c.Name {
	case "Bash":
		return shell(in.Command)
	case "Read":
		if strings.ContainsAny(in.Path, " \t\n'\"\\$`&|;<>()*?[#~") {
			in.Path = "'" + strings.ReplaceAll(in.Path, "'", `'\''`) + "'"
		}
		return shell("cat " + in.Path)
	case "Write":
		return patch("*** Add File: " + in.Path + "\n" + marked("+", in.Content))
	case "Edit":
		return patch("*** Update File: " + in.Path + "\n@@\n" + marked("-", in.Old) + marked("+", in.New))
	}
	return c
}

func marked(mark, text string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString(mark + strings.TrimSuffix(line, "\n") + "\n")
	}
	return lines.String()
}
