package cli

import (
	"errors"
	"slices"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/hank/jsonfile"
)

// validation is the JSON form of validate's report.
type validation struct {
	Valid bool `json:"valid"`
	// Runnable is false for a valid hank that this machine or version cannot run.
	Runnable bool              `json:"runnable"`
	Findings jsonfile.Findings `json:"findings"`
	Codons   []validatedCodon  `json:"codons"`
}

type validatedCodon struct {
	ID      string `json:"id"`
	Harness string `json:"harness"`
	Model   string `json:"model"`
}

func printValidation(checked *control.Checked, err error) error {
	v := validation{Findings: jsonfile.Findings{}, Codons: []validatedCodon{}}
	if err != nil {
		invalid := &jsonfile.InvalidError{Findings: jsonfile.Findings{{Severity: jsonfile.Error, Message: err.Error()}}}
		errors.As(err, &invalid)
		v.Findings = invalid.Findings
		return errors.Join(printJSON(v), failed)
	}
	v.Valid, v.Runnable = true, len(checked.Unmet)+len(checked.BadParams) == 0
	for _, finding := range slices.Concat(checked.Warnings, checked.Unmet, checked.BadParams) {
		finding.Severity = jsonfile.Warning
		v.Findings = append(v.Findings, finding)
	}
	for _, codon := range checked.Bundle.Hank.Codons() {
		v.Codons = append(v.Codons, validatedCodon{codon.ID, checked.Bundle.Harnesses[codon.ID], codon.Resolved.String()})
	}
	return printJSON(v)
}
