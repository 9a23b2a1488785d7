package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/sys/version"
	"github.com/hankloom/hankloom/schemas"
)

func (a *app) schemaCommand() *cobra.Command {
	names := strings.Join(schemas.Names(), ", ")
	return &cobra.Command{
		Use:       "schema [NAME]",
		Short:     "Print a JSON Schema: " + names,
		Example:   "  hankloom schema hank > hank.schema.json",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: schemas.Names(),
		RunE: func(_ *cobra.Command, args []string) error {
			name := argOr(args, "hank")
			schema, ok := schemas.Get(name)
			if !ok {
				return fmt.Errorf("there is no schema %q; choose one of %s", name, names)
			}
			_, err := a.stdout.Write(schema)
			return err
		},
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  hankloom version",
		Args:    cobra.NoArgs,
		Run:     func(*cobra.Command, []string) { a.printVersion() },
	}
}

func (a *app) printVersion() { fmt.Fprintln(a.stdout, version.String()) }
