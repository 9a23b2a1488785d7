package oracle

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// feature is one thing that a hank can do. Each of its parts is optional.
type feature struct {
	name string
	// setUp joins the hank's first command.
	setUp string
	// edit returns a command that changes the workspace and is safe to interrupt, or "" if it has none for that place.
	edit func(*generator, place) string
	// step returns a whole step, or nil if it has none for that place.
	step func(*generator, place) *step
	// adorn may add to a step that has been made.
	adorn func(*generator, place, *step)
	// look joins the hank's last command. It prints what a list of the files would not show.
	look string
}

// place is where in a hank a step will stand.
type place struct {
	depth    int
	inBranch bool
	// runs is how often a step here is run, at most.
	runs int
	// targets are those that may be built here. No two branches share one, since
	// which of their files is newer would be left to chance.
	targets []string
}

// generator makes one hank. It uses only some of the features, so that those meet each other often.
type generator struct {
	*rand.Rand
	features []feature
	steps    int
	// room is how many more runs of a command the hank can afford.
	room int
}

// A hank runs this many commands, beside its first and last, and up to overrun more to finish a container.
const (
	size    = 4
	overrun = 3
)

func generate(random *rand.Rand, without []string) hank {
	g := &generator{Rand: random}
	for _, f := range features() {
		chosen := g.chance(60) || f.name == "files"
		if chosen && !slices.Contains(without, f.name) {
			g.features = append(g.features, f)
		}
	}
	for {
		h := g.hank()
		if g.room >= -overrun {
			return h
		}
	}
}

func (g *generator) hank() hank {
	g.steps = 0
	g.room = size
	top := place{runs: 1, targets: []string{"0", "1", "2"}}
	steps := []*step{g.firstStep()}
	for g.room > 0 {
		steps = append(steps, g.step(top))
	}
	return hank{Steps: append(steps, g.lastStep()), copyData: g.has("copy")}
}

func (g *generator) has(name string) bool {
	return slices.ContainsFunc(g.features, func(f feature) bool { return f.name == name })
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) newStep(kind string) *step {
	g.steps++
	return &step{Type: kind, ID: fmt.Sprint("s", g.steps)}
}

func (g *generator) step(at place) *step {
	s := g.bareStep(at)
	for _, f := range g.features {
		if f.adorn != nil {
			f.adorn(g, at, s)
		}
	}
	return s
}

func (g *generator) bareStep(at place) *step {
	for range 3 {
		f := pick(g, g.features...)
		if f.step == nil {
			continue
		}
		if s := f.step(g, at); s != nil {
			return s
		}
	}
	return g.command(at, g.edit(at), g.edit(at), mark("run"), g.edit(at))
}

// body returns the steps of a loop or a branch.
func (g *generator) body(at place) []*step {
	steps := []*step{g.step(at)}
	if g.chance(30) {
		steps = append(steps, g.step(at))
	}
	return steps
}

func (g *generator) command(at place, lines ...string) *step {
	g.room -= at.runs
	s := g.newStep("command")
	s.Run = script(lines...)
	return s
}

func (g *generator) edit(at place) string {
	for {
		f := pick(g, g.features...)
		if f.edit == nil {
			continue
		}
		if edit := f.edit(g, at); edit != "" {
			return edit
		}
	}
}

func (g *generator) firstStep() *step {
	var lines []string
	for _, f := range g.features {
		lines = append(lines, f.setUp)
	}
	return &step{Type: "command", ID: "first", Run: script(append(lines, mark("run"))...)}
}

// lastStep exports a description of the whole workspace.
func (g *generator) lastStep() *step {
	var looks []string
	for _, f := range slices.Backward(g.features) { // the list of files comes last, since a look may change some
		looks = append(looks, f.look)
	}
	return &step{
		Type:    "command",
		ID:      "last",
		Run:     script("exec > workspace.txt", script(looks...), mark("run")),
		Outputs: []output{{Copy: []string{"workspace.txt"}}},
	}
}

// mark is the place in a command at which a fault can be dealt. Each command has one.
func mark(part string) string { return `part=` + part + `; . "$WORLD/mark"` }

func script(lines ...string) string {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	return strings.Join(lines, "; ")
}
