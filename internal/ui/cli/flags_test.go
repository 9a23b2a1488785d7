package cli

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestFirstWins(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringP("model", "m", "", "")
	flags.BoolP("yes", "y", false, "")
	flags.StringArray("param", nil, "")
	for line, want := range map[string]string{
		"-m a x -m b":               "-m a x",
		"-m a --model b --model=c":  "--model b",
		"--model=-a -y -y":          "--model=-a -y",
		"--param a=1 --param b=2":   "--param a=1 --param b=2",
		"-m - x x --other -- -m -m": "-m - x x --other -- -m -m",
	} {
		kept, err := firstWins(flags, strings.Fields(line))
		must(t, err)
		if got := strings.Join(kept, " "); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
	for _, line := range []string{"-m", "-m -y"} {
		if _, err := firstWins(flags, strings.Fields(line)); err == nil {
			t.Errorf("%q was taken to have a value", line)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{"0": 1, "100": 100, "2k": 2 << 10, "1.5 MiB": 3 << 19, "2GB": 2 << 30} {
		got, err := parseSize(text)
		if err != nil || got != want {
			t.Errorf("%q: got %d and %v, want %d", text, got, err, want)
		}
	}
}
