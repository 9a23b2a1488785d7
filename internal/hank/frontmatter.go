package hank

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hankloom/hankloom/internal/hank/frontmatter"
	"github.com/hankloom/hankloom/internal/hank/jsonfile"
)

var (
	frontmatterKeys = []string{"name", "description", "version", "author", "tags"}
	fenced          = regexp.MustCompile(`\A---[ \t]*\n((?s:.*?))(?m:^---[ \t]*$)`)
)

// entry is one key of frontmatter. Its value is a text, a list of texts, or neither.
type entry struct {
	key  string
	line int // in the block, from 1
	text *string
	list []string
}

// splitFrontmatter parts a prompt file's text into frontmatter, nil if it has
// none, and body. Findings carry the given file name.
func splitFrontmatter(file, text string) (*frontmatter.Fields, string, jsonfile.Findings) {
	match := fenced.FindStringSubmatch(text)
	if match == nil {
		return nil, text, nil
	}
	var findings jsonfile.Findings
	report := func(severity jsonfile.Severity, e entry, format string, args ...any) {
		findings = append(findings, jsonfile.Finding{
			Severity: severity, File: file, Line: e.line + 1, Column: 1, Path: "frontmatter", Message: fmt.Sprintf(format, args...),
		})
	}

	byLine := lineEntries(match[1])
	entries, isYAML := yamlEntries(match[1])
	if !isYAML {
		entries = byLine
	}
	if len(entries) == 0 && strings.TrimSpace(match[1]) != "" {
		report(jsonfile.Warning, entry{}, "the text between the --- lines is taken for frontmatter, so the agent never sees it; "+
			"remove the first --- to keep it")
	}
	var metadata *frontmatter.Fields
	var fm frontmatter.Fields
	for _, e := range entries {
		if !slices.Contains(frontmatterKeys, e.key) {
			report(jsonfile.Warning, e, "the key %.60q is ignored; "+
				"frontmatter configures nothing, and takes only %s", e.key, strings.Join(frontmatterKeys, ", "))
			continue
		}
		// What YAML reads as a structure, such as {{author}}, may be plain text to the line rules.
		i, oneLine := slices.BinarySearchFunc(byLine, e.line, func(other entry, line int) int { return other.line - line })
		taken := setField(&fm, e)
		if !taken && oneLine && byLine[i].key == e.key {
			taken = setField(&fm, byLine[i])
		}
		switch {
		case taken:
			metadata = &fm
		case e.key == "tags":
			report(severityOf(oneLine), e, "tags must be a list of texts; write it as [a, b]")
		default:
			report(severityOf(oneLine), e, "%s must be one text; put it in quotes", e.key)
		}
	}
	return metadata, strings.TrimSpace(text[len(match[0]):]), findings
}

// severityOf is lenient with a wrong value that spans lines: Hankweave skips it, so such hanks exist.
func severityOf(oneLine bool) jsonfile.Severity {
	if oneLine {
		return jsonfile.Error
	}
	return jsonfile.Warning
}

// setField reports whether the entry's value is of the right kind for its key.
func setField(fm *frontmatter.Fields, e entry) bool {
	if e.key == "tags" && e.list != nil {
		fm.Tags = e.list
		return true
	}
	field := map[string]*string{"name": &fm.Name, "description": &fm.Description, "version": &fm.Version, "author": &fm.Author}[e.key]
	if field == nil || e.text == nil {
		return false
	}
	*field = *e.text
	return true
}

// yamlEntries keeps scalars as they are written, so that version 1.10 is not 1.1.
func yamlEntries(block string) (entries []entry, ok bool) {
	var doc yaml.Node
	if yaml.Unmarshal([]byte(block), &doc) != nil || len(doc.Content) == 0 || doc.Content[0].Kind != yaml.MappingNode {
		return nil, false
	}
	for pair := range slices.Chunk(doc.Content[0].Content, 2) {
		e := entry{key: pair[0].Value, line: pair[0].Line}
		value := unalias(pair[1])
		switch {
		case value.Tag == "!!null":
			continue
		case value.Kind == yaml.ScalarNode:
			e.text = &value.Value
		case value.Kind == yaml.SequenceNode && e.key == "tags":
			e.list = scalars(value.Content)
		}
		entries = append(entries, e)
	}
	return entries, true
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// scalars is nil unless every node is one.
func scalars(nodes []*yaml.Node) []string {
	texts := []string{}
	for _, n := range nodes {
		n = unalias(n)
		if n.Kind != yaml.ScalarNode {
			return nil
		}
		texts = append(texts, n.Value)
	}
	return texts
}

// lineEntries reads "key: value" lines as Hankweave does, which accepts much
// that YAML does not, such as a second colon.
func lineEntries(block string) []entry {
	var entries []entry
	for i, line := range strings.Split(block, "\n") {
		key, value, _ := strings.Cut(line, ":")
		e := entry{key: strings.TrimSpace(key), line: i + 1}
		value = strings.TrimSpace(value)
		switch {
		case value == "" || strings.HasPrefix(e.key, "#"):
			continue
		case value[0] == '[' && value[len(value)-1] == ']':
			e.list = []string{}
			for part := range strings.SplitSeq(value[1:len(value)-1], ",") {
				part = strings.TrimSpace(part)
				if part != "" {
					e.list = append(e.list, unquote(part))
				}
			}
		default:
			e.text = new(unquote(value))
		}
		entries = append(entries, e)
	}
	return entries
}

func unquote(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return text[1:last]
	}
	return text
}
