package control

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

// Cost sums all that an execution has spent, killed and rolled-back work included.
func (c *Control) Cost(found execution.Found) (Cost, error) {
	cost := Cost{Rehearsal: found.Meta.Options.Rehearse}
	addCodon, addModel, addRun := summer(&cost.Codons), summer(&cost.Models), summer(&cost.Runs)
	var total record.Sum
	err := record.Entries(found.Dir.State(), func(e record.Entry) {
		total.Add(e)
		addCodon(e.Codon, e)
		addModel(e.Model, e)
		addRun(e.Run, e)
	})
	cost.Total = total.Total
	return cost, err
}

// summer returns a function that adds an entry to the row of a name, in order of first use.
func summer(rows *[]CostRow) func(string, record.Entry) {
	*rows = []CostRow{}
	index := map[string]int{}
	var sums []record.Sum
	return func(name string, e record.Entry) {
		if name == "" {
			return
		}
		if _, ok := index[name]; !ok {
			index[name] = len(*rows)
			*rows, sums = append(*rows, CostRow{Name: name}), append(sums, record.Sum{})
		}
		sums[index[name]].Add(e)
		(*rows)[index[name]].Total = sums[index[name]].Total
	}
}
