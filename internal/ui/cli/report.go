package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
	"github.com/hankloom/hankloom/internal/sys/proc"
	"github.com/hankloom/hankloom/internal/sys/version"
	"github.com/hankloom/hankloom/internal/ui/console"
	"github.com/hankloom/hankloom/schemas"
)

// format is the --json flag of a verb that reports.
type format struct{ json bool }

func (f *format) addTo(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func show[T any](f format, report T, err error, asText func(T)) error {
	if err != nil {
		return err
	} else if f.json {
		return printJSON(report)
	}
	asText(report)
	return nil
}

func (a *app) listCommand() *cobra.Command {
	var f format
	return f.addTo(&cobra.Command{
		Use: "list", Short: "List executions, newest first", Example: "  hankloom list", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := a.List(cmd.Context())
			return show(f, all, err, a.out.List)
		},
	})
}

func (a *app) statusCommand() *cobra.Command {
	var f format
	return f.addTo(a.verb("status EXEC", "Show where an execution stands, and why", "hankloom status 1798",
		func(ctx context.Context, found execution.Found, _ []string) error {
			status, err := a.Status(ctx, found)
			return show(f, status, err, func(s control.Status) { a.out.Status(s, a.handle(s.Summary)) })
		}))
}

func (a *app) costCommand() *cobra.Command {
	var f format
	return f.addTo(a.verb("cost EXEC", "Show what an execution has spent, on every timeline", "hankloom cost 1798 --json",
		func(_ context.Context, found execution.Found, _ []string) error {
			cost, err := inspect.ReadCost(found)
			return show(f, cost, err, a.out.Cost)
		}))
}

func (a *app) checkpointsCommand() *cobra.Command {
	var f format
	return f.addTo(a.verb("checkpoints EXEC", "List an execution's checkpoints", "hankloom checkpoints 1798",
		func(ctx context.Context, found execution.Found, _ []string) error {
			seals, err := a.Checkpoints(ctx, found)
			return show(f, seals, err, a.out.Checkpoints)
		}))
}

func (a *app) diffCommand() *cobra.Command {
	var f format
	cmd := a.verb("diff EXEC POINT [POINT]", "Show what a codon changed, or the changes between two checkpoints",
		"hankloom diff 1798 'implement#1'\n  hankloom diff 1798 research last",
		func(ctx context.Context, found execution.Found, points []string) error {
			patch, flush := a.rawOutput()
			defer flush()
			if f.json {
				patch = nil
			}
			changes, err := a.Diff(ctx, found, points[0], strings.Join(points[1:], ""), patch)
			return show(f, append([]checkpoint.Change{}, changes...), err, func([]checkpoint.Change) {})
		})
	cmd.Long = cmd.Short + ".\n\n" + pointHelp
	return f.addTo(cmd)
}

// rawOutput is standard output for a file's bytes. On a terminal they are shown
// as text; anywhere else they must stay as they are.
func (a *app) rawOutput() (_ io.Writer, flush func()) {
	if !isTerminal(os.Stdout) {
		return os.Stdout, func() {}
	}
	lines := proc.Lines(1<<20, func(line []byte, _ bool) { a.out.Printf("%s", line) })
	return lines, func() { _ = lines.Close() }
}

func (a *app) outputsCommand() *cobra.Command {
	var f format
	var dir string
	var overwrite bool
	cmd := a.verb("outputs EXEC", "Copy the outputs that have passed their gates to a folder", "hankloom outputs 1798 -o out",
		func(ctx context.Context, found execution.Found, _ []string) error {
			paths, err := a.Outputs(ctx, found, dir, overwrite)
			return show(f, paths, err, func(paths []string) {
				a.out.Printf("%s", cmp.Or(strings.Join(paths, "\n"), "There are no outputs yet."))
			})
		})
	cmd.Flags().StringVarP(&dir, "output", "o", "", "the `folder`")
	cmd.Flags().BoolVar(&overwrite, "overwrite-output", false, "replace files there instead of numbering the new ones")
	_ = cmd.MarkFlagRequired("output")
	return f.addTo(cmd)
}

func (a *app) logsCommand() *cobra.Command {
	var f format
	var follow bool
	cmd := a.verb("logs EXEC [CODON]", "Print an execution's events, or all that one codon's rig, agent and gate printed",
		"hankloom logs 1798 -f\n  hankloom logs 1798 'implement#0'",
		func(ctx context.Context, found execution.Found, codon []string) error {
			switch {
			case len(codon) > 0 && (follow || f.json):
				return errors.New("--follow and --json are for an execution's events; leave out the codon")
			case len(codon) > 0:
				out, flush := a.rawOutput()
				defer flush()
				return a.Logs(ctx, found, codon[0], out)
			case f.json:
				lines := json.NewEncoder(os.Stdout)
				lines.SetEscapeHTML(false)
				return a.Events(ctx, found, follow, func(e event.Event) { _ = lines.Encode(e) })
			}
			return a.Events(ctx, found, follow, (&console.Progress{Console: a.out}).Event)
		})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the execution stops")
	return f.addTo(cmd)
}

func (a *app) uiCommand() *cobra.Command {
	return a.verb("ui EXEC", "Show an execution in the Temporal UI", "hankloom ui 1798",
		func(ctx context.Context, found execution.Found, _ []string) error {
			return a.UI(ctx, found, func(page string, serving bool) {
				a.out.Printf("Temporal UI  %s", page)
				if serving {
					a.out.Printf("Serving it until you press Ctrl-C.")
				}
			})
		})
}

func schemaCommand() *cobra.Command {
	names := strings.Join(schemas.Names(), ", ")
	return &cobra.Command{
		Use: "schema [NAME]", Short: "Print a JSON Schema: " + names, Example: "  hankloom schema hank > hank.schema.json",
		Args: cobra.MaximumNArgs(1), ValidArgs: schemas.Names(),
		RunE: func(_ *cobra.Command, args []string) error {
			name := append(args, "hank")[0]
			schema, ok := schemas.Get(name)
			if !ok {
				return fmt.Errorf("there is no schema %q; choose one of %s", name, names)
			}
			_, err := os.Stdout.Write(schema)
			return err
		},
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  hankloom version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Println(version.String()) },
	}
}
