package llm

import (
	"cmp"
	"strings"

	"charm.land/fantasy"

	"github.com/hankloom/hankloom/internal/agent"
)

// draft is a block whose text is still arriving.
type draft struct {
	Block
	text strings.Builder
}

// collect reads a stream into blocks. A keep-alive makes no part, so it is not progress.
func collect(stream fantasy.StreamResponse, alive func()) ([]Block, error) {
	var drafts []*draft
	add := func(b Block) *draft {
		drafts = append(drafts, &draft{Block: b})
		return drafts[len(drafts)-1]
	}
	var text, thinking *draft
	for part := range stream {
		alive()
		switch part.Type {
		case fantasy.StreamPartTypeTextStart:
			text = nil
		case fantasy.StreamPartTypeTextDelta:
			// Opened at its first words, since Google's signature must come before it.
			if text == nil {
				text = add(Block{Kind: agent.Message})
			}
			text.text.WriteString(part.Delta)
		case fantasy.StreamPartTypeReasoningStart, fantasy.StreamPartTypeReasoningDelta, fantasy.StreamPartTypeReasoningEnd:
			if thinking == nil || part.Type == fantasy.StreamPartTypeReasoningStart {
				thinking = add(Block{Kind: agent.Thinking})
			}
			thinking.text.WriteString(part.Delta)
			thinking.Proof = cmp.Or(newProof(part.ProviderMetadata), thinking.Proof)
		case fantasy.StreamPartTypeToolCall:
			add(Block{Kind: agent.ToolUse, ToolID: part.ID, Tool: part.ToolCallName, Input: part.ToolCallInput})
		case fantasy.StreamPartTypeError:
			return nil, part.Error
		}
	}
	var blocks []Block
	for _, d := range drafts {
		d.Text = d.text.String()
		// Anthropic refuses to be sent blank text.
		if d.Kind != agent.Message || strings.TrimSpace(d.Text) != "" {
			blocks = append(blocks, d.Block)
		}
	}
	return blocks, nil
}
