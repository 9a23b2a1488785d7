package record

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hankloom/hankloom/internal/plan/event"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func opened(t *testing.T, dir string) *Record {
	t.Helper()
	r, err := Open(dir)
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	return r
}

func reopened(t *testing.T, r *Record) *Record {
	t.Helper()
	check(t, r.Close())
	return opened(t, r.dir)
}

func contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func replace(t *testing.T, path, old, with string) {
	t.Helper()
	check(t, os.WriteFile(path, bytes.Replace(contents(t, path), []byte(old), []byte(with), 1), 0o644))
}

// tear cuts the end off a file, and returns what it cut.
func tear(t *testing.T, path string) []byte {
	t.Helper()
	data := contents(t, path)
	check(t, os.Truncate(path, int64(len(data)-7)))
	return data[len(data)-7:]
}

func say(message string) event.Info { return event.Info{Message: message} }

// said lists a tail's new events as "seq message".
func said(t *testing.T, tail *Tail) (lines []string) {
	t.Helper()
	check(t, tail.Next(func(e event.Event) {
		info, _ := event.As[event.Info](e)
		lines = append(lines, fmt.Sprint(e.Seq, " ", info.Message))
	}))
	return lines
}

func TestLinesKeepTheirKeyOrderAndGaplessSeq(t *testing.T) {
	r := opened(t, t.TempDir())
	for range 2 {
		var group sync.WaitGroup
		for range 20 {
			group.Go(func() {
				if err := errors.Join(r.Emit(say("<a>\n")), r.Once(NewID(8), say("<a>\n"))); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		r = reopened(t, r)
	}
	n := 0
	for line := range bytes.Lines(contents(t, r.dir+"/events/events.jsonl")) {
		n++
		form := fmt.Sprintf(`^\{"id":"\d{13}-[0-9a-z]{9}","timestamp":"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z","type":"info","data":\{"message":"<a>\\n"\},"seq":%d\}\n$`, n)
		if !regexp.MustCompile(form).Match(line) {
			t.Fatalf("line %d is %s", n, line)
		}
	}
	equal(t, n, 80)
}

func TestOnceSurvivesReopeningAndATornTail(t *testing.T) {
	r := opened(t, t.TempDir())
	once := func() { check(t, r.Once("seal", say("a"), say("b"))) }
	once()
	once()
	r = reopened(t, r)
	equal(t, []bool{r.Has("seal"), r.Has("other")}, []bool{true, false})
	once()
	equal(t, said(t, NewTail(r.dir)), []string{"1 a", "2 b"})

	tear(t, journalPath(r.dir))
	r = reopened(t, r)
	once()
	equal(t, said(t, NewTail(r.dir)), []string{"1 a", "2 b"})
	equal(t, r.Damage(), nil)
}

func TestADamagedLineIsNamedAndItsSeqIsNotUsedAgain(t *testing.T) {
	for line, want := range map[int][]string{2: {"1 a", "3 c", "4 d"}, 3: {"1 a", "2 b", "4 d"}} {
		r := opened(t, t.TempDir())
		check(t, r.Emit(say("a"), say("b"), say("c")))
		replace(t, journalPath(r.dir), fmt.Sprintf(`"seq":%d}`, line), "\x00\x00")
		r = reopened(t, r)
		check(t, r.Emit(say("d")))
		equal(t, said(t, NewTail(r.dir)), want)
		if notes := r.Damage(); len(notes) != 1 || !strings.Contains(notes[0], fmt.Sprint("line ", line)) {
			t.Errorf("damage to line %d is described as %q", line, notes)
		}
	}
}

func TestOnceWritesADamagedTransitionAgain(t *testing.T) {
	r := opened(t, t.TempDir())
	check(t, r.Once("start", started("r1", "")))
	replace(t, journalPath(r.dir), `"transition":{`, `"transition":?`)
	r = reopened(t, r)
	check(t, r.Once("start", started("r1", "")))
	id, _ := r.LastRun()
	equal(t, id, "r1")
}

func TestALineOfManyMegabytes(t *testing.T) {
	r := opened(t, t.TempDir())
	long := say(strings.Repeat("é", 10<<20))
	check(t, r.Once("long", long))
	r = reopened(t, r)
	check(t, errors.Join(r.Once("long", long), r.Emit(say("next"))))
	if got := said(t, NewTail(r.dir)); len(got) != 2 || got[0] != "1 "+long.Message || got[1] != "2 next" {
		t.Errorf("the %d events read are not those written", len(got))
	}
}

func TestTailPassesOnEachWholeLineOnce(t *testing.T) {
	dir := t.TempDir()
	early := NewTail(dir)
	equal(t, said(t, early), nil)
	r := opened(t, dir)
	check(t, r.Emit(say("a")))
	late := r.Tail()
	check(t, r.Emit(say("b")))

	rest := tear(t, journalPath(dir))
	equal(t, said(t, early), []string{"1 a"})
	check(t, os.WriteFile(journalPath(dir), append(contents(t, journalPath(dir)), rest...), 0o644))
	equal(t, said(t, early), []string{"2 b"})
	equal(t, said(t, late), []string{"2 b"})
	equal(t, said(t, late), nil)
}

func TestAReaderChangesNothing(t *testing.T) {
	r := opened(t, t.TempDir())
	check(t, r.Emit(say("a"), say("b")))
	tear(t, journalPath(r.dir))
	before := contents(t, journalPath(r.dir))
	reader, err := Read(r.dir)
	check(t, err)
	for _, err := range []error{reader.Emit(say("c")), reader.Charge(Entry{}), reader.AddExport(Export{}), reader.update(func(*Current) {})} {
		equal(t, errors.Is(err, os.ErrClosed), true)
	}
	equal(t, contents(t, journalPath(r.dir)), before)
}
