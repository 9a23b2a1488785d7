// Package bench measures the hankloom binary against its targets; see
// docs/performance.md. Each benchmark adds rows to a table that is printed at the end.
package bench

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"testing"
	"text/tabwriter"
	"time"
)

// row is a figure and its target. One that is only reported has no target.
type row struct {
	work, measured, target string
	met                    bool
}

var rows []row

func TestMain(m *testing.M) {
	status := m.Run()
	if len(rows) > 0 {
		printRows()
	}
	os.Exit(status)
}

func printRows() {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nWork\tMeasured\tTarget\t")
	for _, r := range rows {
		verdict := ""
		if r.met {
			verdict = "met"
		} else if r.target != "" {
			verdict = "MISSED"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.work, r.measured, r.target, verdict)
	}
	_ = table.Flush()
}

func note(work, format string, args ...any) {
	rows = append(rows, row{work: work, measured: fmt.Sprintf(format, args...)})
}

func wantRatio(work string, ours, theirs time.Duration, whose string, limit float64) {
	ratio := float64(ours) / float64(theirs)
	rows = append(rows, row{work, fmt.Sprintf("%s, %.2f× %s (%s)", show(ours), ratio, whose, show(theirs)), fmt.Sprintf("%g×", limit), ratio <= limit})
}

func wantTime(work string, took, limit time.Duration) {
	rows = append(rows, row{work, show(took), show(limit), took <= limit})
}

func wantMemory(work string, peak int64) {
	const limit = 300 << 20
	rows = append(rows, row{work, mebibytes(peak), mebibytes(limit), peak < limit})
}

func show(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func mebibytes(n int64) string { return fmt.Sprintf("%d MiB", n>>20) }

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
