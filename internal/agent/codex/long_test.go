package codex

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/hank/model/usage"
	"github.com/hankloom/hankloom/internal/testing/agenttest"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

const summary = "THE SUMMARY"

var overflow = fakeapi.Reply{Error: &fakeapi.Error{Status: 400, Message: "Your input exceeds the context window of this model"}}

func summarizing(r fakeapi.Request) bool { return len(r.Tools) == 0 }

func compactions(heard *agenttest.Recorder) int {
	return len(slices.DeleteFunc(slices.Clone(heard.Methods), func(m string) bool { return m != "Compacted" }))
}

func TestAFullConversation(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		model       string
		auto        bool
		used        int64 // by the first call
		refused     func(fakeapi.Request) bool
		compactions int
		exceeded    bool
	}{
		"nearly full":      {auto: true, used: 990_000, compactions: 1},
		"nearly full, off": {used: 990_000},
		"unlisted, off":    {model: "unlisted", used: 990_000},
		"room left":        {auto: true, used: 600_000},
		"refused":          {auto: true, refused: func(r fakeapi.Request) bool { return len(r.Results) > 0 && !summarizing(r) }, compactions: 1},
		"refused, off":     {refused: func(r fakeapi.Request) bool { return len(r.Results) > 0 }, exceeded: true},
		"summary refused":  {auto: true, refused: func(r fakeapi.Request) bool { return len(r.Results) > 0 }, compactions: 1},
		"prompt too long":  {auto: true, refused: func(fakeapi.Request) bool { return true }, exceeded: true},
		"summary is no use": {auto: true, refused: func(r fakeapi.Request) bool {
			return !summarizing(r) && (len(r.Results) > 0 || strings.Contains(r.Prompt, summary))
		}, compactions: 1, exceeded: true},
	} {
		t.Run(name, func(t *testing.T) {
			api, req := setUp(t, func(r fakeapi.Request) fakeapi.Reply {
				switch {
				case c.refused != nil && c.refused(r):
					return overflow
				case summarizing(r):
					return fakeapi.Reply{Text: summary, Usage: usage.Tokens{Input: 7, Output: 7}}
				case len(r.Results) > 0 || strings.Contains(r.Prompt, summary):
					return fakeapi.Reply{Text: "Done."}
				}
				return fakeapi.Reply{Calls: []fakeapi.Call{fakeapi.Bash("true")}, Usage: usage.Tokens{Input: c.used}}
			})
			if req.AutoCompact, req.System = c.auto, "THE RULES"; c.model != "" {
				req.Model.ID = c.model
			}
			heard := &agenttest.Recorder{}
			if err := run(t, req, heard); c.exceeded {
				want(t, "context exceeded", agenttest.Failure(t, err).ContextExceeded, true)
			} else if err != nil {
				t.Fatal(err)
			}
			want(t, "compactions", compactions(heard), c.compactions)
			want(t, "usage", heard.Usage(), agenttest.Billed(api))
			want(t, "has the summary", strings.Contains(last(api).Prompt, summary), c.compactions > 0)
			want(t, "has the prompts", strings.Contains(last(api).Prompt, req.Prompt) && strings.Contains(last(api).System, req.System), true)
		})
	}
}

func TestATurnIsSentOnceWhereverItIsStopped(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"Started", "Called", "Compacted", "Acted"} {
		t.Run(method, func(t *testing.T) {
			api, req := setUp(t, func(r fakeapi.Request) fakeapi.Reply {
				if summarizing(r) {
					return fakeapi.Reply{Text: summary}
				} else if strings.Contains(r.Prompt, summary) {
					return fakeapi.Reply{Text: "Done again."}
				}
				return fakeapi.Reply{Text: "Done.", Usage: usage.Tokens{Input: 990_000}}
			})
			req.System = "OLD RULES"
			succeed(t, req)

			// The conversation is full, so it is summarized before it gets the prompt.
			req = agenttest.Resumed(t, req)
			req.Turn, req.Prompt, req.System, req.AutoCompact, req.Model.ID = "second", "NEXT JOB", "NEW RULES", true, "gpt-5.5"
			enough := errors.New("enough")
			err := run(t, req, &agenttest.Recorder{On: func(m string) error { return map[string]error{method: enough}[m] }})
			if !errors.Is(err, enough) {
				t.Fatalf("got %v", err)
			}
			succeed(t, agenttest.Resumed(t, req))
			sent := last(api)
			want(t, "prompts, summaries, old and new rules", []int{
				strings.Count(sent.Prompt, req.Prompt), strings.Count(sent.Prompt, summary),
				strings.Count(sent.System, "OLD RULES"), strings.Count(sent.System, "NEW RULES"),
			}, []int{1, 1, 0, 1})
			for _, r := range api.Requests()[1:] {
				want(t, "model", r.Model, req.Model.ID)
			}
		})
	}
}
