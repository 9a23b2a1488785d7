package lines

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func merge(m *Merger, sides ...string) string {
	for _, side := range sides {
		m.Add([]byte(side))
	}
	text, clash := m.Result()
	if clash != nil {
		return fmt.Sprint("clash ", clash.First, clash.Second)
	}
	return string(text)
}

func TestMergeAndUnion(t *testing.T) {
	// A space stands for the end of a line.
	for name, c := range map[string]struct{ base, sides, want, union string }{
		"apart":               {base: "1 2 3 ", sides: "A 2 3 |1 2 B ", want: "A 2 B ", union: "A 2 B "},
		"neighbours":          {base: "1 2 ", sides: "A 2 |1 B ", want: "clash 0 1", union: "A B "},
		"alike":               {base: "1 2 3 ", sides: "A 2 3 |A 2 B ", want: "A 2 B ", union: "A 2 B "},
		"appended":            {base: "1 ", sides: "1 |1 a ok |1 b ok ", want: "clash 1 2", union: "1 a ok b ok "},
		"one line, two ways":  {base: "1 2 3 ", sides: "1 A 3 |1 B 3 ", want: "clash 0 1", union: "1 A B 3 "},
		"deleted and changed": {base: "1 2 3 ", sides: "1 3 |1 B 3 ", want: "clash 0 1", union: "1 B 3 "},
		"no last end":         {base: "1", sides: "1 a|1 b", want: "clash 0 1", union: "1 a b "},
		"bytes stay":          {base: "1\r \xff 3", sides: "A\r \xff 3|1\r \xff B", want: "A\r \xff B", union: "A\r \xff B "},
		"among repeats":       {base: "1 2 x x 3 ", sides: "A 2 x x x 3 |1 2 x x x 3 ", want: "A 2 x x x 3 ", union: "A 2 x x x 3 "},
	} {
		ends := strings.NewReplacer(" ", "\n")
		base := []byte(ends.Replace(c.base))
		sides := strings.Split(ends.Replace(c.sides), "|")
		if got := strings.ReplaceAll(merge(New(base), sides...), "\n", " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if got := strings.ReplaceAll(merge(NewUnion(base), sides...), "\n", " "); got != c.union {
			t.Errorf("%s: the union is %q, want %q", name, got, c.union)
		}
	}
}

// edited makes a few random changes. line gives each new line.
func edited(random *rand.Rand, base []string, line func() string) string {
	text := slices.Clone(base)
	for range random.IntN(4) {
		at := random.IntN(len(text) + 1)
		var added []string
		for range random.IntN(3) {
			added = append(added, line())
		}
		text = slices.Replace(text, at, min(len(text), at+random.IntN(3)), added...)
	}
	return strings.Join(text, "")
}

func TestOneChangeComesBackWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	line := func() string { return fmt.Sprintln(random.IntN(3)) }
	for range 2000 {
		var base []string
		for range random.IntN(30) {
			base = append(base, line())
		}
		original := strings.Join(base, "")
		side := edited(random, base, line)
		if got := merge(New([]byte(original)), side, original, side); got != side {
			t.Fatalf("from %q to %q gave %q", original, side, got)
		}
	}
}

func TestManyDistinctLines(t *testing.T) {
	var text strings.Builder
	for i := range 70_000 {
		fmt.Fprintln(&text, i)
	}
	base := text.String()
	if merge(New([]byte(base)), "A\n"+base, base+"B\n") != "A\n"+base+"B\n" {
		t.Fatal("the lines did not come back")
	}
}

func TestAgreesWithGit(t *testing.T) {
	if testing.Short() {
		t.Skip("needs git")
	}
	dir := t.TempDir()
	random := rand.New(rand.NewPCG(3, 4))
	count := 0
	line := func() string {
		count++
		return fmt.Sprintln(count)
	}
	clashes := 0
	const rounds = 300
	for range rounds {
		var base []string
		for range random.IntN(25) {
			base = append(base, line())
		}
		texts := map[string]string{"base": strings.Join(base, ""), "a": edited(random, base, line), "b": edited(random, base, line)}
		for name, text := range texts {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		git := exec.CommandContext(t.Context(), "git", "merge-file", "-p", "a", "base", "b")
		git.Dir = dir
		git.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := git.Output()
		want := string(out)
		if strings.Contains(want, "<<<<<<<") {
			want = "clash 0 1"
			clashes++
		} else if err != nil {
			t.Fatal(err)
		}
		if got := merge(New([]byte(texts["base"])), texts["a"], texts["b"]); got != want {
			t.Fatalf("%q: got %q, and git %q", texts, got, want)
		}
	}
	if clashes < rounds/10 || clashes > rounds*9/10 {
		t.Fatalf("%d of %d merges clash, which says little of one kind", clashes, rounds)
	}
}
