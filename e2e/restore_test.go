package e2e

import "testing"

func TestAPoolKeepsTimesAndTheFilesOfEffects(t *testing.T) {
	t.Parallel()
	p := newPool(t, newCluster(t), "", signing)
	p.hank(
		shell("first", "touch -t 200101010000 older; touch -t 200201010000 an-old"),
		step("forEach", "each", `"items": ["p"]`, holding(
			shell("send", "echo sent >> $WORLD/sent; echo ticket > receipt", `"once": true`))),
		shell("last", "ls -t older receipt an-old > seen; cat receipt >> seen", output("seen", "")))
	w := p.worker("only")
	id := p.submit()
	want := map[string]string{"seen": "receipt\nan-old\nolder\nticket\n"}
	equal(t, "the first run", p.finish(id), want)
	p.run(0, "rollback", id, "--to", "first")
	equal(t, "after a rollback", p.finish(id), want)
	equal(t, "sent", w.home.read("sent"), "sent\n")
}
