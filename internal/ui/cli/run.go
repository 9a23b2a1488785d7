package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/hank/gitsource"
	"github.com/hankloom/hankloom/internal/sys/version"
	"github.com/hankloom/hankloom/internal/ui/socket"
)

// commandLine is Hankweave's command line, which is that of run.
type commandLine struct {
	control.Request
	input, replay                      string
	init                               bool
	version, validate, attach, cleanup bool
	json                               bool
}

// notOffered are Hankweave's flags for what Hankloom leaves out on purpose, and whether each takes a value.
var notOffered = map[string]bool{"proxy": false, "without-proxy": false, "idle-timeout": true, "diet-journal": true, "restore-journal": true}

func (a *app) rootCommand() *cobra.Command {
	cmd := a.runCommand()
	run := cmd.RunE
	cmd.Use, cmd.SilenceErrors, cmd.SilenceUsage, cmd.SuggestionsMinimumDistance = "hankloom [hank] [data]", true, true, 2
	cmd.Long = "Hankloom runs a hank, a JSON program of coding-agent tasks, as a Temporal workflow.\n" +
		"If anything stops it, the same command goes on from where it was."
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// As in Hankweave, flags that name nothing to run do not start ./hank.json by surprise.
		asks := []string{"config", "data", "execution", "input", "version", "validate", "cleanup", "attach", "headless", "rehearse", "rehearse-script",
			"init", "replay", "diet-journal", "restore-journal"}
		if len(args) == 0 && !slices.ContainsFunc(asks, cmd.Flags().Changed) {
			return cmd.Help()
		}
		if len(args) > 0 && args[0] != "-" {
			if _, err := os.Stat(args[0]); err != nil && len(cmd.SuggestionsFor(args[0])) > 0 {
				return fmt.Errorf("%q is neither a command nor a path; did you mean %q?", args[0], cmd.SuggestionsFor(args[0])[0])
			}
		}
		return run(cmd, args)
	}
	return cmd
}

func (a *app) runCommand() *cobra.Command {
	var line commandLine
	cmd := &cobra.Command{
		Use:   "run [hank] [data]",
		Short: "Run a hank, or go on with its execution on the same data",
		Example: "  hankloom hank.json data/ -o out\n" +
			"  hankloom hank.json data/ --rehearse\n" +
			"  hankloom hank.json data/ --validate",
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error { return a.dispatch(cmd, &line, args) },
	}
	a.addCommandLine(cmd.Flags(), &line)
	return cmd
}

func (a *app) validateCommand() *cobra.Command {
	cmd := a.runCommand()
	cmd.Use, cmd.Short, cmd.Example = "validate [hank] [data]", "Check a hank and print its plan, without running it", "  hankloom validate hank.json"
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return cmd.Flags().Set("validate", "true") }
	return cmd
}

func (a *app) addCommandLine(f *pflag.FlagSet, line *commandLine) {
	f.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "new" {
			name = "start-new"
		}
		return pflag.NormalizedName(name)
	})
	f.BoolVarP(&line.validate, "validate", "v", false, "check the hank and print its plan, without running it")
	addRehearsalAndInput(f, line)
	f.StringVarP(&line.Dir, "execution", "e", "", "keep the execution in this `folder`, or resume the one there")
	f.BoolVarP(&line.StartNew, "start-new", "n", false, "start a new execution instead of resuming")
	a.addOptions(f, &line.Request)
	addClientFlags(f, &a.clients)
	f.StringVar(&line.Hank, "config", "", "the hank's `path`")
	f.StringVar(&line.Data, "data", "", "the data's `path`, or - for standard input")
	f.BoolVar(&line.Copy, "copy", false, "copy the data into the workspace instead of linking it")
	f.BoolVar(&line.NoWipe, "no-wipe", false, "with --start-new --force, keep the workspace")
	f.BoolVar(&line.json, "json", false, "with --validate, print JSON")
	f.StringVar(&line.replay, "replay", "", "play the transcripts of the execution in this `folder`, with no model, in a temporary copy")
	f.BoolVar(&line.init, "init", false, "the same as the init command")
	f.BoolVar(&line.attach, "attach", false, "the same as the attach command")
	f.BoolVar(&line.cleanup, "cleanup", false, "delete the execution that this command line would resume")
	f.BoolVar(&line.version, "version", false, "print the version")
	f.BoolVar(&line.IgnoreDataMismatch, "ignore-data-mismatch", false, "")
	_ = f.MarkDeprecated("ignore-data-mismatch", "use --force")
	for name, takesValue := range notOffered {
		flag := f.VarPF(new(unused), name, "", "")
		if flag.Hidden = true; !takesValue {
			flag.NoOptDefVal = "true"
		}
	}
}

var errClientsOnPool = errors.New(`--port and --no-autostart are for a run on this machine; steer a pool's with "hankloom pause" and "hankloom resume"`)

func addClientFlags(f *pflag.FlagSet, clients *control.Clients) {
	f.FuncP("port", "p", "serve the WebSocket on this `port` of loopback (default a free one); with --attach, the run to watch", func(v string) (err error) {
		if clients.Port, err = strconv.Atoi(v); err != nil || clients.Port < 0 || clients.Port > math.MaxUint16 {
			return errors.New("give a whole number from 1 to 65535")
		}
		return nil
	})
	f.BoolVar(&clients.NoAutostart, "no-autostart", false, "wait for a client's command before each step, and stay after the last")
}

func addRehearsalAndInput(f *pflag.FlagSet, line *commandLine) {
	f.BoolVar(&line.Options.Rehearse, "rehearse", false, "use the scripted model of rehearsal.json beside the hank; all else runs for real")
	f.StringVar(&line.Options.RehearseScript, "rehearse-script", "", "rehearse with this script `file`")
	f.StringVarP(&line.input, "input", "i", "", "use this `text` as the data")
}

// unused is the value of a flag that only has to be recognized.
type unused struct{}

func (unused) String() string   { return "" }
func (unused) Set(string) error { return nil }
func (unused) Type() string     { return "string" }

func (a *app) dispatch(cmd *cobra.Command, line *commandLine, args []string) error {
	ctx, flags := cmd.Context(), cmd.Flags()
	if line.version {
		fmt.Println(version.String())
		return nil
	}
	flags.Visit(func(f *pflag.Flag) {
		if _, ok := notOffered[f.Name]; ok {
			a.errOut.Notice(fmt.Sprintf("--%s has no effect in Hankloom", f.Name))
		}
	})
	if flags.Changed("diet-journal") || flags.Changed("restore-journal") {
		return nil
	}
	if err := line.complete(args, flags.Changed("input")); err != nil {
		return err
	}

	switch {
	case line.init:
		return a.initProject(a.Cwd)
	case line.validate && !line.attach:
		return a.validate(ctx, line)
	case line.json:
		return errors.New(`--json goes with --validate; a run's events are in its journal, and "hankloom status --json" reports on it`)
	case line.attach || line.cleanup:
		if port := a.clients.Port; line.attach && port != 0 {
			var err error
			if line.Dir, err = socket.Locate(ctx, port); err != nil {
				return err
			}
		}
		found, err := a.Chosen(ctx, line.Request)
		if err != nil {
			return err
		} else if line.attach {
			return a.attach(ctx, found)
		}
		return a.cleanup(ctx, found, line.Yes)
	case line.replay != "":
		return a.replay(ctx, line.replay, line.Request)
	case a.PoolChosen() && line.Dir == "" && a.clients != control.Clients{}:
		return errClientsOnPool
	case a.PoolChosen() && line.Dir == "":
		return a.submit(ctx, *line, control.Submission{}, true)
	}
	return a.run(ctx, line.Request)
}

// complete fills in the hank and the data from the positional arguments.
func (line *commandLine) complete(args []string, hasInput bool) error {
	switch {
	case len(args) > 2:
		return fmt.Errorf("expected at most a hank and its data, but got %d arguments; put a path with spaces in quotes", len(args))
	case len(args) == 2:
		line.Hank, line.Data = args[0], args[1]
	case len(args) == 1 && (strings.HasSuffix(args[0], ".json") || gitsource.Is(args[0])):
		line.Hank = args[0]
	case len(args) == 1:
		line.Data = args[0]
	}
	line.Options.Rehearse = line.Options.Rehearse || line.Options.RehearseScript != ""

	var err error
	switch {
	case hasInput:
		line.Data, line.Text, line.TextKind = "", append([]byte{}, line.input...), "input"
	case line.Data == "-" && isTerminal(os.Stdin):
		return errors.New("the data is to come from standard input, which is a terminal; pipe it in")
	case line.Data == "-":
		line.Data, line.TextKind = "", "stdin"
		line.Text, err = io.ReadAll(os.Stdin)
	}
	return err
}

func (a *app) validate(ctx context.Context, line *commandLine) error {
	checked, err := a.Validate(ctx, line.Request)
	if line.json {
		return printValidation(checked, err)
	} else if err != nil {
		return err
	}
	a.out.Validation(checked, agent.Env{Host: a.Environ}.Overlay())
	return nil
}
