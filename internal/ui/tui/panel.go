package tui

import (
	"slices"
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
	}
	if p.most > 0 {
		height = min(height, p.most+1)
	}
	head := rule(p.style.Bold(true).Render(oneLine(p.title)), p.remark, p.style, width)
	return append([]string{head}, paragraphs(p.lines, plain, width, height-1)...)
}

// paragraphs wraps texts. If they are too many lines the longest are cut, so that each still shows.
func paragraphs(texts []string, style lipgloss.Style, width, height int) []string {
	wrapped := make([][]string, len(texts))
	total := 0
	for i, text := range texts {
		wrapped[i] = strings.Split(ansi.Wrap(harmless(text), max(width-2, 4), ""), "\n")
		total += len(wrapped[i])
	}
	for range total - max(height, len(texts)) {
		shortenLongest(wrapped)
	}
	var lines []string
	for _, line := range slices.Concat(wrapped...) {
		lines = append(lines, " "+style.Render(line))
	}
	return lines[:min(len(lines), max(height, 0))]
}

// shortenLongest takes the last line off the paragraph that has the most.
func shortenLongest(paragraphs [][]string) {
	longest := 0
	for i := range paragraphs {
		if len(paragraphs[i]) > len(paragraphs[longest]) {
			longest = i
		}
	}
	kept := paragraphs[longest][:len(paragraphs[longest])-1]
	kept[len(kept)-1] += "…"
	paragraphs[longest] = kept
}
