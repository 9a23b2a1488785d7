package checkpoint

import "testing"

func TestRedo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	before := f.snapshotOf(files{"log": "a\nb\nc\n", "gone": "", "stamp": "", "d/[a] {b}*": "1"})
	f.touch("stamp", 1)
	f.write(files{"log": "a\nb\nc\nsent\n", "d/receipt": "7", "d/[a] {b}*": "2"})
	removeTree(t, f.path("gone"))
	f.touch("d/receipt", 2)
	change := Edit{From: before, To: f.snapshot()}

	other := files{"log": "A\nb\nc\n", "gone": "", "stamp": "", "own": "", "d/[a] {b}*": "3"}
	f.become(other)
	own := f.modTimes()["own"]
	conflicts, err := f.Redo(background, change, false)
	check(t, err)
	equal(t, "conflicts", conflicts, []Conflict{{Path: "d/[a] {b}*", First: MainSide}})
	f.holds(other)

	conflicts, err = f.Redo(background, change, true)
	check(t, err)
	equal(t, "conflicts", conflicts, nil)
	f.holds(files{"log": "A\nb\nc\nsent\n", "stamp": "", "own": "", "d/receipt": "7", "d/[a] {b}*": "3"})
	f.ascend("own", "stamp", "d/receipt")
	equal(t, "the time of another file", f.modTimes()["own"], own)
	f.fsck()
}
