package inspect

import (
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
)

// Cost is an execution's ledger, summed in three ways.
type Cost struct {
	Rehearsal bool         `json:"rehearsal"`
	Total     record.Total `json:"total"`
	Codons    []CostRow    `json:"codons"`
	Models    []CostRow    `json:"models"`
	Runs      []CostRow    `json:"runs"`
}

// CostRow is the sum for one codon, model or run.
type CostRow struct {
	Name string `json:"name"`
	record.Total
}

// ReadCost sums all that an execution has spent, killed and rolled-back work included.
func ReadCost(found execution.Found) (Cost, error) {
	var total record.Sum
	var codons, models, runs sumsByName
	err := record.Entries(found.Dir.State(), func(e record.Entry) {
		total.Add(e)
		codons.add(e.Codon, e)
		models.add(e.Model, e)
		runs.add(e.Run, e)
	})
	if err != nil {
		return Cost{}, err
	}
	return Cost{
		Rehearsal: found.Meta.Options.Rehearse,
		Total:     total.Total,
		Codons:    codons.rows(),
		Models:    models.rows(),
		Runs:      runs.rows(),
	}, nil
}

// sumsByName keeps a sum for each name, in order of first use.
type sumsByName struct {
	names []string
	sums  map[string]*record.Sum
}

func (s *sumsByName) add(name string, e record.Entry) {
	if name == "" {
		return
	}
	if s.sums == nil {
		s.sums = map[string]*record.Sum{}
	}
	if s.sums[name] == nil {
		s.sums[name] = &record.Sum{}
		s.names = append(s.names, name)
	}
	s.sums[name].Add(e)
}

func (s *sumsByName) rows() []CostRow {
	rows := []CostRow{}
	for _, name := range s.names {
		rows = append(rows, CostRow{Name: name, Total: s.sums[name].Total})
	}
	return rows
}
