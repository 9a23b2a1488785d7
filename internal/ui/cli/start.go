package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/control/starter"
	"github.com/hankloom/hankloom/internal/sys/paths"
	"github.com/hankloom/hankloom/internal/ui/console"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init [folder]", Short: "Write a small hank to start from, in an empty or new folder", Example: "  hankloom init my-hank",
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return a.initProject(append(args, ".")[0]) },
	}
}

func (a *app) initProject(folder string) error {
	dir := cmp.Or(paths.From(a.Cwd, folder), a.Cwd)
	files, err := starter.Write(dir)
	if err != nil {
		return err
	}
	a.out.Printf("Wrote a hank in %s:\n  %s\n\nNext:", dir, strings.Join(files, "\n  "))
	if strings.HasPrefix(folder, "-") {
		folder = dir
	}
	if dir != a.Cwd {
		a.out.Printf("  cd %s", console.Quote(folder))
	}
	a.out.Printf("  hankloom hank.json data --rehearse -o out   # a script stands in for the model; needs no key\n" +
		"  hankloom doctor                             # what a real run still needs\n" +
		"  hankloom hank.json data -o out/real         # the real run")
	return nil
}

// replay runs a request on the transcripts of another execution, in a folder that goes afterwards.
func (a *app) replay(ctx context.Context, dir string, req control.Request) (err error) {
	req, remove, err := a.PrepareReplay(ctx, dir, req)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, remove()) }()
	return a.run(ctx, req)
}
