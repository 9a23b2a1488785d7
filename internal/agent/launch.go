package agent

import (
	"fmt"
	"slices"
	"strings"
)

// CheckTools fails if a codon names a tool that its harness does not have.
func CheckTools(harness string, named, possible []string) error {
	for _, name := range named {
		if !slices.Contains(possible, name) {
			return fmt.Errorf("the %s harness has no tool %q; its tools are %s", harness, name, strings.Join(possible, ", "))
		}
	}
	return nil
}
