package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// use is one flag on a command line with its value, or words that are no known flag.
type use struct {
	flag  *pflag.Flag
	long  bool
	words []string
}

// firstWins applies Hankweave's rules where they differ from the usual ones: a
// value cannot look like a flag, and of a repeated flag the first counts, a
// long form before a short one.
func firstWins(flags *pflag.FlagSet, args []string) ([]string, error) {
	var uses []use
	for len(args) > 0 {
		u, err := nextUse(flags, args)
		if err != nil {
			return nil, err
		}
		uses = append(uses, u)
		args = args[len(u.words):]
	}

	winners := map[*pflag.Flag]int{}
	for i, u := range uses {
		first, seen := winners[u.flag]
		if !seen || (u.long && !uses[first].long) {
			winners[u.flag] = i
		}
	}
	var kept []string
	for i, u := range uses {
		if u.flag == nil || u.flag.Value.Type() == "stringArray" || winners[u.flag] == i {
			kept = append(kept, u.words...)
		}
	}
	return kept, nil
}

// nextUse reads the use that args starts with.
func nextUse(flags *pflag.FlagSet, args []string) (use, error) {
	if args[0] == "--" {
		return use{words: args}, nil
	}
	u := use{words: args[:1], long: strings.HasPrefix(args[0], "--")}
	name, _, hasValue := strings.Cut(args[0], "=")
	switch {
	case u.long:
		u.flag = flags.Lookup(name[2:])
	case len(name) == 2 && name[0] == '-':
		u.flag = flags.ShorthandLookup(name[1:])
	}
	if u.flag == nil || u.flag.NoOptDefVal != "" || hasValue {
		return u, nil
	}
	if len(args) == 1 || (strings.HasPrefix(args[1], "-") && args[1] != "-") {
		return use{}, fmt.Errorf("%s needs a value; write one that starts with a dash as --%s=VALUE", name, u.flag.Name)
	}
	u.words = args[:2]
	return u, nil
}
