package checkpoint

import "testing"

const (
	dataA = inputName + "/a"
	dataB = inputName + "/b"
)

func TestHeldInputIsRestoredWhole(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{IgnoredLimit: 4})
	f.HoldInput("0")
	tree := files{".gitignore": inputName + "\n.env", ".env": "1", inputName + "/.gitignore": "a", dataA: "over the limit", "out": ""}
	f.write(tree)
	c := f.seal("", "**", inputName+"/**")
	f.become(files{dataA: "changed", dataB: "new"})
	f.restore(c.Snapshot)
	f.holds(tree)
	f.become(files{inputName: "-> elsewhere"}) // as a branch's may be
	f.restore(c.Snapshot)
	f.holds(tree)

	entries, unmatched, err := f.Select(c.Snapshot, []string{"out", dataA, "*/a"})
	check(t, err)
	equal(t, "exported", len(entries), 1)
	equal(t, "unmatched", unmatched, []string{dataA, "*/a"})
	version, err := f.snapshotFile(c.Snapshot, formatName)
	check(t, err)
	equal(t, "format", string(version), formatWithInput)
	f.fsck()
	equal(t, "checkpointed", f.committed(c), []string{".gitignore", "out"})
}

func TestInputStaysWhenASnapshotHasNoneOrAnother(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	none := f.snapshotOf(files{dataA: "1", dataB: "1"})
	f.HoldInput("0")
	stop := f.snapshot()
	changes, err := f.Changes(none, stop)
	check(t, err)
	equal(t, "changes", changes, nil)

	f.write(files{dataA: "2"})
	edit := Edit{From: stop, To: f.snapshot()}
	f.restore(none)
	f.holds(files{dataA: "2", dataB: "1"})
	f.restore(none, edit)
	f.holds(files{dataA: "2", dataB: "1"})

	f.become(files{dataA: "other data", dataB: "1"})
	f.HoldInput("1")
	replaced := Edit{From: edit.To, To: f.snapshot()}
	f.restore(stop)
	f.holds(files{dataA: "other data", dataB: "1"})
	f.become(nil)
	f.restore(stop, replaced)
	f.holds(files{dataA: "other data", dataB: "1"})

	f.become(files{inputName: "-> linked"})
	f.HoldInput("")
	f.restore(stop)
	f.holds(files{inputName: "-> linked"})
}
