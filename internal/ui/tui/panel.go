package tui

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

// panel is text under a rule, at the foot of the screen.
type panel struct {
	title, remark string
	style         lipgloss.Style
	lines         []string
	// most, unless 0, bounds the lines.
	most int
}

func (p panel) view(width, height int) []string {
	if p.title == "" || height < 1 {
		return nil
	} else if p.most > 0 {
		height = min(height, p.most+1)
	}
	head := rule(p.style.Bold(true).Render(oneLine(p.title)), p.remark, p.style, width)
	return append([]string{head}, paragraphs(p.lines, plain, width, height-1)...)
}

// paragraphs wraps texts. If they are too many lines the longest are cut, so that each still shows.
func paragraphs(texts []string, style lipgloss.Style, width, height int) (lines []string) {
	wrapped, total := make([][]string, len(texts)), 0
	for i, text := range texts {
		wrapped[i] = strings.Split(ansi.Wrap(harmless(text), max(width-2, 4), ""), "\n")
		total += len(wrapped[i])
	}
	for ; total > max(height, len(texts)); total-- {
		longest := &wrapped[0]
		for i := range wrapped {
			if len(wrapped[i]) > len(*longest) {
				longest = &wrapped[i]
			}
		}
		*longest = (*longest)[:len(*longest)-1]
		(*longest)[len(*longest)-1] += "…"
	}
	for _, paragraph := range wrapped {
		for _, line := range paragraph {
			lines = append(lines, " "+style.Render(line))
		}
	}
	return lines[:min(len(lines), max(height, 0))]
}
