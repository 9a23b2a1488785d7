package hank

import (
	"errors"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/template/eta"
	"github.com/hankloom/hankloom/internal/hank/template/shape"
)

// TemplateJoin stands between the files and the text of a sentinel's prompt.
const TemplateJoin = "\n\n"

// checkTemplate compiles a prompt's files and text as one, since a block may
// span them. The pointer lacks its ending, "File" or "Text".
func (l *loader) checkTemplate(in source, at string, files Refs, text string) {
	type part struct{ at, label string }
	var parts []part
	var texts []string
	l.followAll(in, at+"File", files, func(at, ref string) {
		if text, ok := l.readText(in, at, ref); ok {
			parts = append(parts, part{at: at, label: ref + ", "})
			texts = append(texts, text)
		}
	})
	if len(parts) < len(files) {
		return
	}
	if text != "" {
		parts = append(parts, part{at: at + "Text"})
		texts = append(texts, text)
	}
	for i, p := range parts {
		if token := valueToken.FindString(texts[i]); token != "" {
			l.noValue(in, p.at, "%s%s is not filled in within a sentinel's prompt; remove it", p.label, token)
			return
		}
	}
	_, err := eta.Compile(strings.Join(texts, TemplateJoin))
	fault, ok := errors.AsType[*eta.Error](err)
	if !ok {
		return
	}
	for i, p := range parts {
		if lines := strings.Count(texts[i]+TemplateJoin, "\n"); fault.Line > lines && i < len(parts)-1 {
			fault.Line -= lines
			continue
		}
		l.add(in.Errorf(p.at, "%s%v", p.label, fault))
		return
	}
}

func (l *loader) checkAnswerSchema(in source, at string, out *StructuredOutput) {
	parse := func(at, label, text string) {
		if _, err := shape.Parse(text); err != nil {
			l.add(in.Errorf(at, "%s%v", label, err))
		}
	}
	if in.Has(at+"/schemaStr") && in.Has(at+"/schemaFile") {
		return // the schema has said so
	}
	if at := at + "/schemaStr"; in.Kept(at) {
		parse(at, "", out.SchemaStr)
	}
	if at := at + "/schemaFile"; l.follow(in, at, &out.SchemaFile) {
		if text, ok := l.readText(in, at, out.SchemaFile); ok {
			parse(at, out.SchemaFile+", ", text)
		}
	}
}
