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

func TestAnEffectThatAKillCutShortKeepsItsReceipt(t *testing.T) {
	send := shell("send", `echo sent >> $WORLD/sent; echo ticket > receipt; touch $WORLD/begun; sleep 600`,
		`"once": true, "recognize": "test -s $WORLD/sent"`)
	inBranch := step("parallel", "both", holding(send, shell("other", "true")))
	fork := words("fork exec --from first -e forked -o out")
	for name, c := range map[string]struct {
		step string
		goOn []string
	}{
		"in a fork":                  {step: send, goOn: fork},
		"of a branch, in a fork":     {step: inBranch, goOn: fork},
		"of a branch, in a rollback": {step: inBranch, goOn: words("rollback exec --to first")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.hank(shell("first", "true"), c.step, shell("last", "true", output("receipt", "")))
			p := w.start(line()...)
			p.await("the effect", func() bool { return w.exists("begun") })
			p.kill()
			w.run(0, c.goOn...)
			equal(t, "the effects", w.read("sent"), "sent\n")
			equal(t, "the receipt", w.read("out/receipt"), "ticket\n")
		})
	}
}
