package worker

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/pool/upload"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/storage/objects"
)

const oldIsTooOld = "the worker old is too old: "

// upload puts a JSON object in the store, as an upload of its own.
func (p *testPool) upload(content string) string {
	local, err := objects.OpenDir(p.t.TempDir())
	must(p.t, err)
	id, err := local.Put(p.t.Context(), strings.NewReader(content))
	must(p.t, err)
	must(p.t, upload.SendObjects(p.t.Context(), p.store, id, local, nil, "test"))
	return id
}

// commits counts those in an execution's log.
func (p *testPool) commits(claim protocol.Claim) int {
	names, err := p.store.List(p.t.Context(), "executions/"+claim.Execution+"/log")
	must(p.t, err)
	return len(names)
}

// raiseMetaFormat does to a handle what a newer Hankloom would.
func raiseMetaFormat(t *testing.T, h *execution.Handle) {
	path := filepath.Join(h.Dir.State(), "execution-meta.json")
	writeFile(t, path, strings.Replace(readFile(t, path), `"format": 1`, `"format": 99`, 1))
}

func TestANewerExecutionIsLeftToItsWriter(t *testing.T) {
	for what, upgrade := range map[string]func(*testPool, *execution.Handle){
		"the execution": func(p *testPool, h *execution.Handle) {
			raiseMetaFormat(p.t, h)
			must(p.t, h.Remote.Push(p.t.Context()))
		},
		"the stored hank": func(p *testPool, h *execution.Handle) {
			must(p.t, h.Record.Amend(p.upload(`{"format": 99, "hank": "of another shape"}`)))
			must(p.t, h.Remote.Push(p.t.Context()))
		},
		"the execution's copy in the store": func(p *testPool, h *execution.Handle) {
			must(p.t, h.Remote.Push(p.t.Context()))
			key := fmt.Sprintf("executions/%s/log/%012d", h.Meta.Key, p.commits(claimOf("one")))
			must(p.t, bucket.Put(p.t.Context(), p.store, key, []byte(`{"format": 99}`+"\n")))
		},
	} {
		t.Run(what, func(t *testing.T) {
			p := newTestPool(t)
			owner, old := p.worker(Options{Name: "owner"}), p.worker(Options{Name: "old"})
			claim := owner.create("one")
			owner.do(claim, func(h *execution.Handle) { upgrade(p, h) })
			commits := p.commits(claim)
			why := oldIsTooOld + what + " has format 99"

			_, err := old.openArgument("one", api.Argument{})
			wantRefusal(t, err, "", why)
			wantErr(t, old.try(claim, nil), execution.ErrElsewhere)
			wantRefusal(t, old.tryPlace(claim), "NotPlaced", why)

			equal(t, "commits, which a claim would add to", p.commits(claim), commits)
			equal(t, "slots in use", old.slots.used(), 0)
			must(t, old.tryPlace(claimOf("another")))
		})
	}
}

func TestANewerSubmissionIsLeftToAnotherWorker(t *testing.T) {
	p := newTestPool(t)
	old := p.worker(Options{Name: "old"})
	for what, content := range map[string]string{
		"the submission":  `{"format": 99, "meta": "of another shape"}`,
		"the stored hank": `{"meta": {}, "bundle": {"format": 99}}`,
	} {
		in := protocol.OpenInput{Execution: claimOf("one").Execution, Ticket: p.upload(content)}
		_, err := old.open(t.Context(), task{workflow: "one"}, in)
		wantRefusal(t, err, "", oldIsTooOld+what+" has format 99")
	}
	equal(t, "commits", p.commits(claimOf("one")), 0)
}

func TestANewerHankInTheMiddleOfAnActivityMovesTheRun(t *testing.T) {
	p := newTestPool(t)
	old := p.worker(Options{Name: "old"})
	claim := old.create("one")
	err := old.try(claim, func(h *execution.Handle) error {
		_, err := h.Bundle(t.Context(), p.upload(`{"format": 99}`))
		return err
	})
	wantErr(t, err, execution.ErrElsewhere)
	equal(t, "slots in use", old.slots.used(), 0)
	wantRefusal(t, old.tryPlace(claim), "NotPlaced", oldIsTooOld)
}

func TestABranchOfANewerExecutionIsLeftToAnotherWorker(t *testing.T) {
	p := newTestPool(t)
	owner, old := p.worker(Options{Name: "owner"}), p.worker(Options{Name: "old"})
	whole := owner.create("one")
	branch := owner.startBranch(whole)
	old.do(branch, func(*execution.Handle) {})
	owner.do(whole, func(h *execution.Handle) {
		raiseMetaFormat(t, h)
		must(t, owner.push(h))
	})
	wantErr(t, old.try(branch, nil), execution.ErrElsewhere)
	wantRefusal(t, old.tryPlace(branch), "NotPlaced", oldIsTooOld)
}

func TestANewerBranchIsGatheredByAnotherWorker(t *testing.T) {
	p := newTestPool(t)
	old, other := p.worker(Options{Name: "old"}), p.worker(Options{Name: "other"})
	whole := old.create("one")
	other.do(old.startBranch(whole), func(h *execution.Handle) {
		raiseMetaFormat(t, h)
		must(t, other.push(h))
	})
	wantErr(t, old.try(whole, func(h *execution.Handle) error { return h.Remote.Gather(t.Context()) }), execution.ErrElsewhere)
	wantRefusal(t, old.tryPlace(whole), "NotPlaced", oldIsTooOld)
}
