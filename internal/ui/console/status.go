package console

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// maxRows keeps the report of a very long run on a few screens.
const maxRows = 60

// Status prints an execution's heading and its Ending.
func (c *Console) Status(s control.Status, handle string) {
	c.print(bold, "%s", s.Name)
	c.Printf("Execution    %s", s.ID)
	if s.Dir != "" {
		c.Printf("Folder       %s", s.Dir)
	}
	c.Printf("Hank         %s", s.Hank)
	if s.ForkedFrom != "" {
		c.Printf("Forked from  %s", s.ForkedFrom)
	}
	if s.Page != "" {
		c.Printf("Temporal UI  %s", s.Page)
	}
	c.Ending(s, handle)
}

// Ending prints the table of codons, the outputs, and what to do next. Handle
// is how a command names the execution.
func (c *Console) Ending(s control.Status, handle string) {
	c.Printf("")
	c.codons(s)
	c.Printf("")
	if s.Rehearsal {
		c.Notice("This was a rehearsal: no model ran, and the costs are simulated.")
	}
	for i, output := range s.Outputs {
		if i == maxRows {
			c.Printf("Output: and %d more", len(s.Outputs)-i)
			break
		}
		c.Printf("Output: %s", output)
	}
	if len(s.Outputs) > 0 && !strings.HasPrefix(s.Outputs[0], "/") && s.State == event.Completed {
		if s.Replay {
			c.Printf("To keep a replay's outputs, add -o FOLDER")
		} else {
			c.Printf("To copy the outputs to a folder: hankloom outputs %s -o FOLDER", handle)
		}
	}
	for _, warning := range s.Warnings[:min(len(s.Warnings), maxRows)] {
		c.Notice("Warning: " + warning)
	}
	c.verdict(s, handle)
}

func (c *Console) codons(s control.Status) {
	rows := [][]string{{"Codon", "Status", "Attempts", "Time", "Cost"}}
	var shown float64
	for i, codon := range s.Codons {
		shown += codon.Dollars
		if hidden := len(s.Codons) - maxRows; hidden > 0 && i >= maxRows/2 && i < maxRows/2+hidden {
			if i == maxRows/2 {
				rows = append(rows, []string{fmt.Sprintf("(%d more)", hidden)})
			}
			continue
		}
		rows = append(rows, []string{codon.ID, codonStatus(codon, s.Summary), strconv.Itoa(codon.Attempts), duration(codon.Seconds), money(codon.Dollars, codon.CostUnknown)})
	}
	if watching := s.Total.SentinelDollars; watching > 0 {
		rows, shown = append(rows, []string{"Sentinels", "", "", "", money(watching, false)}), shown+watching
	}
	if other := s.Total.Dollars - shown; other > 0.00005 {
		rows = append(rows, []string{"Work that was redone", "", "", "", money(other, false)})
	}
	rows = append(rows, []string{"Total", "", "", duration(s.Total.Seconds), money(s.Total.Dollars, s.Total.UnpricedCalls > 0)})
	c.table("llrrr", rows)
}

func codonStatus(codon record.Codon, execution control.Summary) string {
	switch {
	case codon.NeverStarted:
		return "never started: no budget"
	case codon.Status == record.Exceeded:
		return "stopped by its budget"
	case codon.WhenFalse:
		return "not needed"
	case codon.Ignored:
		return "failed, ignored"
	case slices.ContainsFunc(execution.Questions, func(q event.Question) bool { return q.StepID == codon.ID }):
		return "waits for a person"
	case codon.Status != event.Completed && codon.Status != event.Failed && codon.Status != event.Skipped && execution.State != event.Running && (execution.State != control.Asking || (execution.Holder == nil && execution.Key == "")):
		return "interrupted"
	}
	return codon.Status
}

func (c *Console) verdict(s control.Status, handle string) {
	switch s.State {
	case event.Completed:
		if s.NeverStarted > 0 {
			c.Notice(fmt.Sprintf("Finished, but %s never started for lack of budget.", count(s.NeverStarted, "codon")))
		} else if n := len(slices.DeleteFunc(slices.Clone(s.Codons), func(c record.Codon) bool { return c.WhenFalse || (!c.Ignored && c.Status != event.Skipped) })); n > 0 {
			c.Notice(fmt.Sprintf("Finished. Skipped or failed, and so with no outputs: %s.", count(n, "codon")))
		} else {
			c.print(green, "Finished.")
		}
		return
	case event.Running:
		c.Printf("Running %s. To watch: hankloom attach %s", where(s), handle)
		return
	case control.Queued:
		c.Notice("Queued: " + s.QueuedBecause + ".")
		return
	case control.Unknown:
		c.Notice("It has not ended, and Temporal cannot be reached to tell more.")
		return
	case control.Asking:
		c.questions(s.Questions, handle)
		return
	case control.Paused:
		c.Notice("Paused.")
	case control.Waiting:
		c.Printf("Waiting until %s for its next attempt.", s.WaitUntil.Local().Format(time.DateTime))
		return
	case event.Failed:
		c.print(red, "Failed: %s", s.Failure)
	case event.Crashed:
		c.Notice("Crashed: the process that ran it is gone.")
	default:
		c.Notice("Stopped.")
	}
	if s.Stage == plan.GateOwed {
		c.Printf("The gate of %s is still owed. Resuming runs it again, without the agent.", s.Sealed)
	}
	if !s.WaitUntil.IsZero() {
		c.Printf("Its next attempt is due at %s.", s.WaitUntil.Local().Format(time.DateTime))
	}
	c.Printf("To go on: hankloom resume %s", handle)
}

func where(s control.Status) string {
	if s.Holder != nil {
		return fmt.Sprintf("in process %d on %s", s.Holder.Pid, s.Holder.Host)
	}
	return "on the worker " + s.Worker
}

// List prints executions, one a line.
func (c *Console) List(all []control.Summary) {
	if len(all) == 0 {
		c.Printf("There are no executions yet.")
		return
	}
	rows := [][]string{{"Execution", "Started", "State", "Last seal", "Cost", "Hank"}}
	for _, s := range all {
		name := s.Name
		if s.Rehearsal {
			name += " (rehearsal)"
		}
		rows = append(rows, []string{s.ID, s.CreatedAt.Local().Format("2006-01-02 15:04"), s.State, s.Sealed, money(s.Total.Dollars, s.Total.UnpricedCalls > 0), name})
	}
	c.table("llllrl", rows)
}

// Cost prints an execution's spending by codon, by model and by run.
func (c *Console) Cost(cost inspect.Cost) {
	rows := [][]string{{"", "Calls", "Input", "Cache write", "Cache read", "Output", "Cost"}}
	add := func(name string, t record.Total) {
		row := []string{name}
		for _, n := range []int64{t.Calls, t.Tokens.Input, t.Tokens.CacheWrite, t.Tokens.CacheRead, t.Tokens.Output} {
			row = append(row, strconv.FormatInt(n, 10))
		}
		rows = append(rows, append(row, money(t.Dollars, t.UnpricedCalls > 0)))
	}
	for _, section := range []struct {
		title string
		rows  []inspect.CostRow
	}{{"By codon", cost.Codons}, {"By model", cost.Models}, {"By run", cost.Runs}} {
		rows = append(rows, []string{section.title})
		for _, row := range section.rows {
			add("  "+row.Name, row.Total)
		}
	}
	add("Total", cost.Total)
	c.table("lrrrrrr", rows)
	if cost.Rehearsal {
		c.Notice("This was a rehearsal: no model ran, and the costs are simulated.")
	}
}

// Checkpoints prints the seals of every timeline.
func (c *Console) Checkpoints(seals []inspect.Seal) {
	if len(seals) == 0 {
		c.Printf("Nothing has been sealed yet.")
		return
	}
	rows := [][]string{{"Checkpoint", "Time", "Codon", "Type", "Run", "Timeline"}}
	for _, seal := range seals {
		timeline := "left"
		if seal.Current {
			timeline = "current"
		}
		rows = append(rows, []string{seal.ID[:10], seal.Time.Local().Format(time.DateTime), seal.Codon, seal.Type, seal.Run, timeline})
	}
	c.table("llllll", rows)
}
