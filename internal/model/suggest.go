package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const maxSuggestions = 3

func (c *Catalog) unknownModel(written, name string) error {
	return fmt.Errorf("unknown model %q%s a model that is not in the catalogue is written as PROVIDER/ID",
		written, offer(c.modelsLike(name)))
}

func (c *Catalog) unknownProvider(written, provider, id string) error {
	var near []suggestion
	for _, name := range slices.Concat(slices.Collect(maps.Keys(c.hosts())), []string{moonshot}) {
		if d := distance(provider, name); d <= 2 {
			near = append(near, suggestion{text: name + "/" + id, distance: d})
		}
	}
	if near == nil {
		// What looks like a provider is often the first half of a reseller's id.
		near = slices.Concat(c.modelsLike(provider+"/"+id), c.modelsLike(id))
	}
	return fmt.Errorf("unknown provider %q in model %q%s a provider of your own is declared under providers in hankweave.json",
		provider, written, offer(near))
}

// suggestion is a model string that resolves. Of two that are equally near, the lower rank is the better.
type suggestion struct {
	text           string
	distance, rank int
}

func (c *Catalog) modelsLike(name string) []suggestion {
	name = strings.ToLower(name)
	limit := max(2, len(name)/4)
	var near []suggestion
	for _, short := range []string{"haiku", "sonnet", "opus"} {
		if d := distance(name, short); d <= limit || strings.Contains(name, short) {
			near = append(near, suggestion{text: short, distance: min(d, limit)})
		}
	}
	for provider, h := range c.hosts() {
		for _, id := range h.ids() {
			d := min(distance(name, strings.ToLower(id)), distance(name, undated(id)))
			rank := 2
			if maker(id) == provider || h.declared != nil {
				rank = 1
			} else if d > 0 {
				continue // resellers' spellings would crowd out the maker's
			}
			if d <= limit {
				near = append(near, suggestion{provider + "/" + id, d, rank})
			}
		}
	}
	return near
}

// offer words the best suggestions, as the middle of a message.
func offer(near []suggestion) string {
	if len(near) == 0 {
		return ";"
	}
	slices.SortFunc(near, func(a, b suggestion) int {
		return cmp.Or(a.distance-b.distance, a.rank-b.rank, cmp.Compare(a.text, b.text))
	})
	var quoted []string
	for _, s := range near[:min(len(near), maxSuggestions)] {
		quoted = append(quoted, strconv.Quote(s.text))
	}
	return " (did you mean " + strings.Join(slices.Compact(quoted), " or ") + "?);"
}

// distance counts the bytes to add, drop or change to make one text of the other.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
