package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control/starter"
	"github.com/hankloom/hankloom/internal/ui/console"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init [folder]",
		Short:   "Write a small hank to start from, in an empty or new folder",
		Example: "  hankloom init my-hank",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.initProject(argOr(args, ".")) },
	}
}

func (a *app) initProject(folder string) error {
	dir := cmp.Or(a.abs(folder), a.control.Cwd)
	files, err := starter.Write(dir)
	if err != nil {
		return err
	}
	a.out.Printf("Wrote a hank in %s:\n  %s\n\nNext:", dir, strings.Join(files, "\n  "))
	if strings.HasPrefix(folder, "-") { // cd would take it for a flag
		folder = dir
	}
	if dir != a.control.Cwd {
		a.out.Printf("  cd %s", console.Quote(folder))
	}
	a.out.Printf("  hankloom hank.json data --rehearse -o out   # a script stands in for the model; needs no key\n" +
		"  hankloom doctor                             # what a real run still needs\n" +
		"  hankloom hank.json data -o out/real         # the real run")
	return nil
}
