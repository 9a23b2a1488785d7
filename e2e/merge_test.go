package e2e

import "testing"

// mergingSteps have branches that commit, outgrow a small --snapshot-limit, and fail in a loop and in a nested branch.
func mergingSteps() []string {
	const git = "git -c user.name=A -c user.email=a@example.invalid "
	failing := func(id string) string {
		return shell(id, "echo failed >> rows; touch failed; false", `"onFailure": "ignore"`)
	}
	return []string{
		shell("base", "echo big > .gitignore; mkdir big; : > rows; git init -q; git add rows; "+git+"commit -qm base"),
		step("forEach", "each", `"items": ["p", "q"], "merge": {"union": ["rows"]}`, holding(
			shell("work", "head -c 5000 /dev/zero > big/$HANK_ITEM; echo $HANK_ITEM >> rows; "+git+"commit -qam $HANK_ITEM"),
			step("loop", "twice", `"name": "Twice", "terminateOn": {"type": "iterationLimit", "limit": 2}`, holding(failing("looped"))),
			step("parallel", "inner", holding(failing("nested"), shell("other", "test ! -e failed && touch $HANK_ITEM.done"))))),
		shell("last", "echo $(cat big/* | wc -c; ls *.done failed; cat rows; git show HEAD:rows; git rev-list --count HEAD) > all",
			output("all", "")),
	}
}

const mergedResult = "10000 p.done q.done p q p q 4\n"

func TestAMergeDropsNothingButFailedWork(t *testing.T) {
	w := newWorld(t)
	w.hank(mergingSteps()...)
	says(t, w.run(0, line("--snapshot-limit", "1K")...), "its branch goes on without what it wrote")
	equal(t, "the result", w.read("out/all"), mergedResult)
}

func TestAMergeOnAPool(t *testing.T) {
	t.Parallel()
	p := newPool(t, newCluster(t), "", signing)
	p.worker("one")
	p.worker("two")
	p.hank(mergingSteps()...)
	equal(t, "outputs", p.finish(p.submit("--snapshot-limit", "1K")), map[string]string{"all": mergedResult})
}

func TestARuleSettlesAConflictOnResume(t *testing.T) {
	w := newWorld(t)
	each := func(members ...string) string {
		add := shell("add", "echo $HANK_ITEM >> rows; echo . >> $WORLD/ran")
		return step("forEach", "each", append(members, `"items": ["p", "q"]`, holding(add))...)
	}
	w.hank(each())
	says(t, w.run(1, line()...), "rows differs", `"union"`)
	w.hank(each(`"merge": {"union": ["rows"]}`))
	w.run(0, line("-y")...)
	equal(t, "the rows and the runs", []string{w.read("exec/agentRoot/rows"), w.read("ran")}, []string{"p\nq\n", ".\n.\n"})
}
