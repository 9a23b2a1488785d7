package control

import (
	"cmp"
	"context"
	"errors"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

// side is an execution, open for comparing.
type side struct {
	*shadow
	status  Status
	exports []record.Export
	order   []string
	runs    map[string]*CodonRun
	// ends has each codon's last seal, and byID every seal.
	ends, byID map[string]checkpoint.Checkpoint
}

func (c *Control) readSide(ctx context.Context, found execution.Found) (_ *side, err error) {
	s := &side{runs: map[string]*CodonRun{}, ends: map[string]checkpoint.Checkpoint{}, byID: map[string]checkpoint.Checkpoint{}}
	if s.status, err = c.Status(ctx, found); err != nil {
		return nil, err
	}
	r, err := record.Read(found.Dir.State())
	if err != nil {
		return nil, err
	}
	s.exports = r.Exports()
	if s.shadow, err = c.readShadow(ctx, found); err != nil {
		return nil, err
	}
	for _, seal := range s.seals {
		s.byID[seal.ID] = seal.Checkpoint
	}
	for _, a := range r.Attempts(0) {
		if seal, ok := s.byID[cmp.Or(a.CompletionCheckpoint, a.SkipCheckpoint, a.ErrorCheckpoint)]; ok {
			s.ends[a.CodonID] = seal
		}
	}
	ran := map[string]bool{}
	for _, codon := range s.status.Codons {
		ran[codon.ID] = true
	}
	// A fork has the seals of the codons before it, but no record of their work.
	for _, seal := range s.seals {
		if seal.Current && !ran[seal.Codon] && seal.Type != event.RigCheckpoint {
			s.ends[seal.Codon] = seal.Checkpoint
			s.run(seal.Codon).Status = seal.Type
		}
	}
	for _, codon := range s.status.Codons {
		run := s.run(codon.ID)
		run.Status, run.Attempts = codon.Status, run.Attempts+codon.Attempts
		run.add(Usage{codon.Dollars, codon.CostUnknown, codon.Seconds})
	}
	if err := s.readLedger(found); err != nil {
		return nil, errors.Join(err, s.repo.Close())
	}
	return s, nil
}

func (s *side) run(codon string) *CodonRun {
	if s.runs[codon] == nil {
		s.runs[codon], s.order = &CodonRun{}, append(s.order, codon)
	}
	return s.runs[codon]
}

// readLedger adds what sentinels spent, and each codon's model. That is the one of
// its last attempt's first call, since an agent may hand work to another.
func (s *side) readLedger(found execution.Found) error {
	type attempt struct {
		run    string
		number int
	}
	seen := map[string]attempt{}
	return record.Entries(found.Dir.State(), func(e record.Entry) {
		run, now := s.runs[e.Codon], attempt{e.Run, e.Attempt}
		switch {
		case run == nil || e.Model == "" || e.Run != cmp.Or(s.ends[e.Codon].Run, s.timeline.Run):
		case e.Sentinel != "":
			run.add(Usage{Dollars: *cmp.Or(e.Dollars, new(0.0)), CostUnknown: e.Dollars == nil})
		case seen[e.Codon] != now:
			run.Model, seen[e.Codon] = e.Model, now
		}
	})
}
