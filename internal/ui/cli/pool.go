package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/temporal/embedded"
	"github.com/hankloom/hankloom/internal/ui/console"
)

func (a *app) addPoolFlags(f *pflag.FlagSet) {
	f.StringVar(&a.Pool.Address, "address", "", "a pool's Temporal, as `host:port` (or TEMPORAL_ADDRESS)")
	f.StringVar(&a.Pool.Namespace, "namespace", "", "its `namespace` (or TEMPORAL_NAMESPACE)")
	f.StringVar(&a.Pool.Profile, "profile", "", "take Temporal's settings from this `profile` (or TEMPORAL_PROFILE)")
	f.StringVar(&a.Pool.Store, "store", "", "the pool's shared store: a folder or an s3:// `URL` (or HANKLOOM_STORE)")
	f.StringVar(&a.Pool.TaskQueue, "task-queue", "", "the pool's task `queue` (default hankloom)")
}

func (a *app) submitCommand() *cobra.Command {
	var line commandLine
	var submission control.Submission
	var follow bool
	cmd := &cobra.Command{
		Use: "submit HANK [DATA]", Short: "Send a hank and its data to a pool, and start it there",
		Example: "  hankloom submit hank.json data/ --follow -o out\n  hankloom submit hank.json data/ --id nightly --cron '0 3 * * *'",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("usage: hankloom submit HANK [DATA]")
			} else if len(args) == 1 {
				line.Hank, args = args[0], nil
			}
			if err := line.complete(args, cmd.Flags().Changed("input")); err != nil {
				return err
			}
			return a.submit(cmd.Context(), line, submission, follow)
		},
	}
	f := cmd.Flags()
	f.StringVar(&submission.ID, "id", "", "the execution's `id`; submitting the same under it again starts nothing")
	f.BoolVar(&follow, "follow", false, "watch the run, and exit as \"hankloom run\" would")
	f.StringVar(&submission.Cron, "cron", "", "run it on this `schedule` (in UTC), skipping a run while the last is going")
	f.BoolVar(&line.json, "json", false, "print JSON")
	addRehearsalAndInput(f, &line)
	a.addOptions(f, &line.Request)
	cmd.MarkFlagsMutuallyExclusive("follow", "cron")
	cmd.MarkFlagsMutuallyExclusive("follow", "json")
	return cmd
}

var errOutputNeedsFollow = errors.New(`on a pool, --output needs --follow; or take the outputs later with "hankloom outputs"`)

func (a *app) submit(ctx context.Context, line commandLine, submission control.Submission, follow bool) error {
	if line.Options.Output != "" && !follow {
		return errOutputNeedsFollow
	}
	submitted, err := a.Submit(ctx, line.Request, submission)
	if err != nil {
		return err
	}
	if submitted.Existed {
		a.errOut.Notice("This was submitted already, so nothing new was started.")
	}
	if !follow {
		return show(format{line.json}, submitted, nil, func(s control.Submitted) { a.out.Printf("%s", s.ID) })
	}
	found, err := a.FindPooled(ctx, submitted.ID)
	if err != nil {
		return err
	}
	return a.followPooled(ctx, found, line.Request)
}

// resumePooled is run for an execution of a pool.
func (a *app) resumePooled(ctx context.Context, found execution.Found, req control.Request, follow bool) error {
	if req.Options.Output != "" && !follow {
		return errOutputNeedsFollow
	}
	going, err := a.ResumePooled(ctx, found, req)
	switch {
	case err != nil:
		return err
	case follow:
		return a.followPooled(ctx, found, req)
	case going:
		a.out.Printf("The pool has it. To watch: hankloom attach %s", console.Quote(found.Meta.ID))
	default:
		a.out.Printf("It is finished. To redo a part, see \"hankloom rollback\".")
	}
	return nil
}

// followPooled watches a run to its end, takes its outputs, and exits as run would.
func (a *app) followPooled(ctx context.Context, found execution.Found, req control.Request) error {
	options := req.Options
	status, err := a.Attach(ctx, found, &console.Progress{Console: a.out}, req.Wait)
	if err != nil {
		return err
	}
	if options.Output != "" && len(status.Outputs) > 0 && ctx.Err() == nil {
		if status.Outputs, err = a.Outputs(ctx, found, options.Output, options.OverwriteOutput); err != nil {
			return err
		}
	}
	a.out.Ending(status, a.handle(status.Summary))
	return exitStatus(ctx, status)
}

// serviceLog is JSON for a log collector, and text for a person.
func serviceLog() *slog.Logger {
	if isTerminal(os.Stderr) {
		return slog.New(slog.NewTextHandler(os.Stderr, nil))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, nil))
}

func (a *app) workerCommand() *cobra.Command {
	var flags workerFlags
	cmd := &cobra.Command{
		Use: "worker", Short: "Work for a pool until stopped", Args: cobra.NoArgs,
		Example: "  hankloom worker --address temporal:7233 --store s3://hanks/pool --slots 4",
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := flags.options()
			if err != nil {
				return err
			}
			return a.Work(cmd.Context(), options, serviceLog())
		},
	}
	flags.add(cmd.Flags())
	return cmd
}

func (a *app) serverCommand() *cobra.Command {
	var flags workerFlags
	var port, uiPort int
	var noWorker bool
	cmd := &cobra.Command{
		Use: "server", Short: "Run a pool on this machine: Temporal, its UI and a worker", Example: "  hankloom server --slots 2", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := flags.options()
			if err != nil {
				return err
			}
			ctx, log, worker := cmd.Context(), serviceLog(), &options
			if a.Pool.Address != "" || a.Pool.Namespace != "" || a.Pool.Profile != "" {
				return errors.New(`the server is its own Temporal; to join another, use "hankloom worker"`)
			} else if noWorker {
				worker = nil
			}
			return a.Serve(ctx, func(dir string, onFault func(error)) (control.SharedTemporal, error) {
				return embedded.StartShared(ctx, dir, port, uiPort, log, onFault)
			}, worker, log)
		},
	}
	cmd.Flags().IntVar(&port, "port", 7233, "Temporal's port on loopback; 0 is a free one")
	cmd.Flags().IntVar(&uiPort, "ui-port", 8233, "the UI's port on loopback; 0 is a free one")
	cmd.Flags().BoolVar(&noWorker, "no-worker", false, "leave the work to \"hankloom worker\" processes")
	flags.add(cmd.Flags())
	return cmd
}

// exitStatus turns where a run ended up into the command's exit status.
func exitStatus(ctx context.Context, s control.Status) error {
	switch {
	case s.State == event.Completed && s.NeverStarted > 0:
		return neverStarted
	case s.State == event.Completed:
		return nil
	case s.State == control.Asking && ctx.Err() == nil:
		return asking
	case s.State == event.Failed || ctx.Err() == nil:
		return failed
	}
	return context.Cause(ctx)
}
