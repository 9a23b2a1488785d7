package cli

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/ui/console"
)

func (a *app) logsCommand() *cobra.Command {
	var asJSON, follow bool
	cmd := a.verb("logs EXEC [CODON]", "Print an execution's events, or all that one codon's rig, agent and gate printed",
		"hankloom logs 1798 -f\n  hankloom logs 1798 'implement#0'",
		func(ctx context.Context, e control.Execution, args []string) error {
			if len(args) == 0 {
				return a.printEvents(ctx, e, follow, asJSON)
			}
			if follow || asJSON {
				return errors.New("--follow and --json are for an execution's events; leave out the codon")
			}
			out, flush := a.rawOutput()
			defer flush()
			return e.Logs(ctx, args[0], out)
		})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the execution stops")
	addJSON(cmd, &asJSON)
	return cmd
}

func (a *app) printEvents(ctx context.Context, e control.Execution, follow, asJSON bool) error {
	span := control.Span{Until: control.UntilNow}
	if follow {
		span.Until = control.UntilStopped
	}
	if !asJSON {
		lines := &console.Progress{Console: a.out}
		return e.Events(ctx, span, lines.Event)
	}
	lines := json.NewEncoder(console.JSON(a.stdout))
	lines.SetEscapeHTML(false)
	return e.Events(ctx, span, func(next event.Event) { _ = lines.Encode(next) })
}
