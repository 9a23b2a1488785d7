// Hankloom runs hanks on Temporal.
package main

import (
	"os"

	"github.com/hankloom/hankloom/internal/ui/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
