package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/execution/progress"
	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/ui/console"
)

// screen is the bubbletea model.
type screen struct {
	Options
	ctx       context.Context
	execution control.Execution
	// hosted is set when the run stops with this process.
	hosted bool
	now    func() time.Time

	width, height int
	events        chan event.Event
	// stale asks for a new status before its time.
	stale   chan struct{}
	ticking bool

	status control.Status
	limits policy.Budget
	// counted is when the status last showed more running time.
	counted time.Time
	// trouble is why there is no newer status.
	trouble  string
	progress *progress.Progress
	feed     feed
	outline  outline

	onPlan bool
	// asked picks among the open questions.
	asked  int
	dialog *dialog
	// said is the reply to the last key, and stays until the next.
	said reply
}

// reply is how an order went.
type reply struct {
	text string
	bad  bool
}

func refusal(text string) reply { return reply{text: text, bad: true} }

type tick struct{}

func newScreen(ctx context.Context, e control.Execution, o Options) *screen {
	s := &screen{
		Options: o, ctx: ctx, execution: e, now: time.Now, progress: progress.New(nil),
		events: make(chan event.Event, batchSize), stale: make(chan struct{}, 1),
		outline: outline{opened: map[string]bool{}, shown: map[string]bool{}},
	}
	info := e.Info()
	s.hosted = info.Hosted
	meta := info.Meta
	s.status.ID = meta.ID
	s.status.Name = meta.Name
	s.status.Rehearsal = meta.Options.Rehearse
	return s
}

// Init implements tea.Model.
func (s *screen) Init() tea.Cmd {
	return tea.Batch(s.follow, s.nextStatus(0, 0), s.nextNotice)
}

// Update implements tea.Model.
func (s *screen) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		s.width, s.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		cmd = s.press(msg)
	case tea.PasteMsg:
		if s.dialog != nil && s.dialog.field != nil {
			s.dialog.field.edit(msg)
		}
	case batch:
		s.take(msg)
		cmd = s.nextBatch(len(msg))
	case report:
		cmd = s.learn(msg)
		// Reading a long record is slow, and must not become most of the work.
		cmd = tea.Batch(cmd, s.nextStatus(200*time.Millisecond+20*msg.took, 2*time.Second))
	case notice:
		s.feed.add(entry{at: s.now(), tone: console.Doubtful, mark: "!", text: string(msg)})
		cmd = s.nextNotice
	case reply:
		s.said = msg
		s.refresh()
	case sealList:
		cmd = s.showSeals(msg)
	case tick:
		s.ticking = false
	}
	if !s.ticking && (s.live() || s.status.State == control.Waiting) {
		s.ticking = true
		cmd = tea.Batch(cmd, tea.Every(time.Second, func(time.Time) tea.Msg { return tick{} }))
	}
	return s, cmd
}

func (s *screen) take(events batch) {
	for _, e := range events {
		about := s.progress.Add(e)
		s.feed.take(e, about)
		if slices.Contains(turningPoints, e.Type) || event.Is[event.StateTransition](e) && s.status.State != event.Running {
			s.refresh()
		}
	}
}

// turningPoints are the events after which the status may differ.
var turningPoints = []string{
	event.Info{}.EventType(), event.Error{}.EventType(), event.CodonCompleted{}.EventType(), event.BudgetSummary{}.EventType(),
	event.Question{}.EventType(), event.Answered{}.EventType(), event.RollbackStarted{}.EventType(),
}

func (s *screen) refresh() {
	select {
	case s.stale <- struct{}{}:
	default:
	}
}

func (s *screen) learn(r report) (cmd tea.Cmd) {
	if r.err != nil {
		s.trouble = r.err.Error()
		return nil
	}
	if r.Total.Seconds != s.status.Total.Seconds || r.State != s.status.State {
		s.counted = s.now()
	}
	s.status = r.Status
	s.trouble = ""
	if r.hank != s.progress.Hank() && len(r.hank.Steps) > 0 {
		if len(s.progress.Hank().Steps) == 0 { // events wait until there are steps for them to be about
			cmd = s.nextBatch(0)
		}
		s.progress.SetHank(r.hank)
		s.limits = r.limits
	}
	return cmd
}

// live reports whether steps are at work, as they can be beside one that asks.
func (s *screen) live() bool {
	attended := s.status.Holder != nil || s.status.Key != "" || s.hosted
	working := attended && !s.progress.Paused() && s.progress.Root().Count(progress.Running) > 0
	return s.status.State == event.Running || s.status.State == control.Asking && working
}

// going reports whether the run moves on by itself.
func (s *screen) going() bool {
	return s.live() || s.status.State == control.Waiting || s.status.State == control.Queued
}

// question is the one that the answering keys are for.
func (s *screen) question() (event.Question, bool) {
	if n := len(s.status.Questions); n > 0 {
		return s.status.Questions[s.asked%n], true
	}
	return event.Question{}, false
}
