package report

import "github.com/hankloom/hankloom/internal/execution/progress"

const (
	// maxNotes bounds the bytes of each of an attempt's events and its sentinels' output.
	maxNotes = 256 << 10
	// Once the page has allNotes bytes of them, the bound is fewNotes.
	allNotes = 32 << 20
	fewNotes = 4 << 10
)

// noteOn adds an event's text to the newest attempt at a step, if there is one.
func (j *journalPass) noteOn(step string, it item) { j.note(j.page.progress.Newest(step), it) }

func (j *journalPass) note(source *progress.Attempt, it item) {
	a := j.page.onPage(source)
	if a == nil || a.noted[it.Tab] > maxNotes {
		return
	}
	if a.noted == nil {
		a.noted = map[string]int{}
	}
	room := maxNotes
	if j.noted > allNotes {
		room = fewNotes
	}
	it.Kind = "text"
	it.Time = j.now
	it = j.page.fit(it, min(room, maxText))
	j.page.add(a, it)
	j.noted += it.size()
	a.noted[it.Tab] += it.size()
	if a.noted[it.Tab] > room {
		a.noted[it.Tab] += maxNotes // so that it takes no more
		j.page.add(a, item{Tab: it.Tab, Kind: "cut", Cut: `Any later ones are left out; "hankloom logs --json" has them`})
	}
}
