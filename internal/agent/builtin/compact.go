package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/builtin/llm"
	"github.com/hankloom/hankloom/internal/plan/event"
)

const (
	bytesPerToken = 3 // on the safe side for code
	usualWindow   = 200_000
	// minReplies come between two summaries, unless the provider refuses a call.
	// A task that fills most of the window would otherwise cause one at every call.
	minReplies = 3
	// maxOverflows is how many refusals in a row are answered with a summary.
	maxOverflows = 2
	// maxHalvings is how often a record that is too long to summarize is cut down.
	maxHalvings = 3
	// maxQuoted is how much of one tool call or result the summarizer is shown.
	maxQuoted = 4000
)

func overflowed(err error) bool {
	f, ok := errors.AsType[*event.Failure](err)
	return ok && f.ContextExceeded
}

// canCompact reports whether there is any work to summarize.
func (s *session) canCompact() bool {
	return s.autoCompact && slices.ContainsFunc(s.transcript.messages, func(m llm.Message) bool { return m.Reply != nil })
}

// nearlyFull goes by the last usage that is known, and the size of what followed.
func (s *session) nearlyFull() bool {
	t := s.transcript
	if t.compacted && t.replies < minReplies {
		return false
	}
	used := int64(len(s.system) / bytesPerToken)
	for _, m := range t.messages {
		used += int64(m.Size() / bytesPerToken)
		if m.Reply != nil && m.Reply.Usage != nil && m.Reply.Usage.Total() > 0 {
			used = m.Reply.Usage.Total()
		}
	}
	return used > s.window*4/5
}

// compact puts a summary in the place of all but the latest messages. Until
// its one line is written, the transcript is as it was.
func (s *session) compact(ctx context.Context) error {
	t := s.transcript
	room := int(s.window * bytesPerToken / 5)
	if s.overflows > 1 {
		room = 0 // what was kept last time is too much
	}
	cut := splitPoint(t.messages, room)
	reply, err := s.summarize(ctx, t.messages[:cut])
	if err != nil {
		return err
	}
	stop := s.charge(reply)
	var summary []string
	for _, b := range reply.Only(agent.Message) {
		summary = append(summary, b.Text)
	}
	if len(summary) == 0 && stop != nil {
		return stop
	}
	if len(summary) == 0 {
		return agent.Classify(agent.Evidence{Text: "the model's summary of the conversation was empty"})
	}
	recent := t.messages[cut:]
	opening := s.opening(strings.Join(summary, "\n"), recent)
	if err := t.append(entry{Compaction: &compaction{Opening: opening, Kept: len(recent), Mark: reply.Mark}}); err != nil {
		return err
	}
	// The summary is in the transcript, so even an observer that has had enough hears of it.
	err = s.obs.Compacted()
	if stop != nil {
		return stop
	}
	return err
}

// splitPoint is where the messages that are kept begin. They take no more than
// room bytes or half of the whole, leave a reply to summarize, and never part
// a result from its call.
func splitPoint(messages []llm.Message, room int) int {
	total := 0
	for _, m := range messages {
		total += m.Size()
	}
	room = min(room, total/2)
	first := slices.IndexFunc(messages, func(m llm.Message) bool { return m.Reply != nil })
	cut := len(messages)
	for i := cut - 1; i > first; i-- {
		room -= messages[i].Size()
		if room < 0 {
			break
		}
		if messages[i].Result == nil {
			cut = i
		}
	}
	return cut
}

// opening is the first message of a compacted conversation. It has the task
// word for word, and the first one too: a later one may only say to go on.
func (s *session) opening(summary string, recent []llm.Message) string {
	t := s.transcript
	var parts []string
	if t.first != t.task && int64(len(t.first)/bytesPerToken) < s.window/10 {
		parts = append(parts, firstTaskHeading, t.first)
	}
	parts = append(parts, summaryHeading, summary)
	if !slices.ContainsFunc(recent, func(m llm.Message) bool { return m.User != nil && *m.User == t.task }) {
		parts = append(parts, taskHeading, t.task)
	}
	return strings.Join(parts, "\n\n")
}

// summarize sends the messages as plain text, which can be cut anywhere to fit.
func (s *session) summarize(ctx context.Context, messages []llm.Message) (llm.Reply, error) {
	text := record(messages)
	room := min(len(text), int(s.window*2))
	for try := 0; ; try++ {
		request := "<record>\n" + shorten(text, room>>try) + "\n</record>\n\n" + summaryRequest
		reply, err := s.ask(ctx, llm.Prompt{
			System: summarySystem, Messages: []llm.Message{{User: &request}},
			MaxOutputTokens: s.window / 8, Mark: s.transcript.mark, ForSummary: true,
		})
		if !overflowed(err) || try == maxHalvings {
			return reply, err
		}
	}
}

func record(messages []llm.Message) string {
	var text strings.Builder
	for _, m := range messages {
		switch {
		case m.User != nil:
			fmt.Fprintf(&text, "[user]\n%s\n\n", *m.User)
		case m.Result != nil && m.Result.IsError:
			fmt.Fprintf(&text, "[tool failed]\n%s\n\n", shorten(m.Result.Text, maxQuoted))
		case m.Result != nil:
			fmt.Fprintf(&text, "[tool result]\n%s\n\n", shorten(m.Result.Text, maxQuoted))
		default:
			for _, b := range m.Reply.Only(agent.Message) {
				fmt.Fprintf(&text, "[agent]\n%s\n\n", b.Text)
			}
			for _, b := range m.Reply.Only(agent.ToolUse) {
				fmt.Fprintf(&text, "[agent calls %s]\n%s\n\n", b.Tool, shorten(b.Input, maxQuoted))
			}
		}
	}
	return text.String()
}

// shorten takes out the middle, and keeps more of the end than of the start.
func shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	head := size / 3
	return strings.ToValidUTF8(text[:head]+"\n[…]\n"+text[len(text)-(size-head):], "")
}
