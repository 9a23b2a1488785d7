package e2e

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/hankloom/hankloom/internal/execution"
)

func TestColumnsCatchUpAfterQuickSteps(t *testing.T) {
	w := newWorld(t)
	w.hank(loop("quick", 60, "", shell("a", "true")), shell("slow", "touch reached; "+until("$WORLD/go")))
	began, p := time.Now(), w.start(line()...)
	p.await("the slow step", func() bool { return w.exists("exec/agentRoot/reached") })
	dir := execution.Dir(w.path("exec"))
	meta, err := dir.Meta()
	must(t, err)
	holder, _ := dir.Holder()
	f := &workflow{world: w, client: dial(t, holder.Temporal), id: meta.ID}

	var updates int
	eventually(t, "the columns show the slow step", func() bool {
		var step string
		updates = 0
		for _, e := range f.history() {
			if fields := e.GetUpsertWorkflowSearchAttributesEventAttributes().GetSearchAttributes().GetIndexedFields(); fields != nil {
				must(t, json.Unmarshal(fields["HankStep"].GetData(), &step))
				updates++
			}
		}
		return step == "slow"
	})
	if took := time.Since(began); updates > 23+int(took.Seconds()) {
		t.Errorf("%d updates in %s, want a burst of 20 and then one a second", updates, took)
	}
	w.write("go", "")
	p.wait(0)
}
