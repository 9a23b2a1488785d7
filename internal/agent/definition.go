package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/model"
	"github.com/hankloom/hankloom/internal/sys/paths"
)

// Definition is all that the rest of Hankloom knows of a harness. Each
// harness's package has one, and the package registry lists them.
type Definition struct {
	// Name is what a codon's "harness" and --harness say. Bundles store it.
	Name string
	// Program is nil for a harness that runs in this process.
	Program *Program
	// CheckLaunch says why the harness cannot run a model at its effort with the
	// named tools. Nil tools are all of them. It does not look at the machine.
	CheckLaunch func(m model.Spec, tools []string) error
	// New returns the harness that runs the program at path, which is empty if there is no Program.
	New func(path string) Harness
}

// Program is what must be installed for a harness.
type Program struct {
	Title    string // what people call it
	Command  string // its name on PATH
	Variable string // may hold its path, which then wins over PATH
	// Install completes "X is not on PATH; ".
	Install string
	// Instead, if set, is another way out when a hank needs the program and it is missing.
	Instead string
	// Without says what a machine that lacks the program does.
	Without string
	// Isolate returns the variables that keep it from the user's own settings and
	// from the network while it is asked for its version. It may write to scratch.
	Isolate func(scratch string) map[string]string
	// HasLogin, if set, reports whether it can call its provider without a key.
	HasLogin func(getenv func(string) string) bool
}

// ErrNotInstalled is in the error of a search for a program that found none.
var ErrNotInstalled = errors.New("not on PATH")

// Find returns the program's absolute path. A Variable that names no program is
// an error of its own, not ErrNotInstalled.
func (p *Program) Find(getenv func(string) string) (string, error) {
	if path := getenv(p.Variable); path != "" {
		if err := checkProgram(path); err != nil {
			return "", fmt.Errorf("%s: %w; correct or unset the variable", p.Variable, err)
		}
		return filepath.Abs(path)
	}
	if path, ok := paths.LookPath(getenv("PATH"), p.Command); ok {
		return path, nil
	}
	return "", fmt.Errorf("%s is %w; %s, or set %s", p.Command, ErrNotInstalled, p.Install, p.Variable)
}

func checkProgram(path string) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	if !paths.IsProgram(path) {
		return fmt.Errorf("%s is not an executable file", path)
	}
	return nil
}

// CheckTools fails if a codon names a tool that its harness does not have.
func CheckTools(harness string, named, possible []string) error {
	for _, name := range named {
		if !slices.Contains(possible, name) {
			return fmt.Errorf("the %s harness has no tool %q; its tools are %s", harness, name, strings.Join(possible, ", "))
		}
	}
	return nil
}
