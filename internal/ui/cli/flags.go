package cli

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hankloom/hankloom/internal/agent/registry"
	"github.com/hankloom/hankloom/internal/control"
)

// firstWins applies Hankweave's rules where they differ from the usual ones: a
// value cannot look like a flag, and of a repeated flag the first counts, a
// long form before a short one.
func firstWins(flags *pflag.FlagSet, args []string) ([]string, error) {
	type use struct {
		flag  *pflag.Flag
		long  bool
		words []string
	}
	var uses []use
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			uses = append(uses, use{words: args[i:]})
			break
		}
		u := use{words: args[i : i+1], long: strings.HasPrefix(args[i], "--")}
		name, _, joined := strings.Cut(args[i], "=")
		if u.long {
			u.flag = flags.Lookup(name[2:])
		} else if len(name) == 2 && name[0] == '-' {
			u.flag = flags.ShorthandLookup(name[1:])
		}
		if u.flag != nil && u.flag.NoOptDefVal == "" && !joined {
			if i+1 == len(args) || (strings.HasPrefix(args[i+1], "-") && args[i+1] != "-") {
				return nil, fmt.Errorf("%s needs a value; write one that starts with a dash as --%s=VALUE", name, u.flag.Name)
			}
			u.words = args[i : i+2]
			i++
		}
		uses = append(uses, u)
	}
	var kept []string
	for i, u := range uses {
		beaten := func(j int, o use) bool { return o.flag == u.flag && (o.long && !u.long || o.long == u.long && j < i) }
		loses := false
		for j, o := range uses {
			loses = loses || (u.flag != nil && u.flag.Value.Type() != "stringArray" && beaten(j, o))
		}
		if !loses {
			kept = append(kept, u.words...)
		}
	}
	return kept, nil
}

// addOptions defines the flags that shape a run, on every verb that runs one.
func (a *app) addOptions(f *pflag.FlagSet, req *control.Request) {
	o := &req.Options
	f.SortFlags = false
	f.StringVarP(&o.Output, "output", "o", "", "copy the outputs to this `folder`")
	f.BoolVar(&o.OverwriteOutput, "overwrite-output", false, "replace files in the output folder instead of numbering the new ones")
	f.StringVarP(&o.Model, "model", "m", "", "use this `model` for every codon")
	f.Func("harness", "run every codon on this harness: `"+registry.Choices()+"`", func(v string) error {
		if o.Harness = v; !slices.Contains(registry.Names(), v) {
			return errors.New("use " + registry.Choices())
		}
		return nil
	})
	f.Var(params{&o.Params}, "param", "give one of the hank's params, as `NAME=VALUE`; may be repeated")
	f.BoolVar(&req.Wait, "wait", false, "stay while the run waits for a person, instead of exiting with status 3")
	f.Func("max-cost", "cap the hank at this many US `dollars`, in place of its own cap", a.amount("--max-cost", "dollars", &o.MaxDollars))
	f.Func("max-time", "cap the hank at this many `seconds` of running time, in place of its own cap", a.amount("--max-time", "seconds", &o.MaxTimeSeconds))
	f.BoolVarP(&req.Yes, "yes", "y", false, "answer questions with yes, such as whether to use an edited hank")
	f.BoolVarP(&req.Force, "force", "f", false, "go on with changed data or an edited hank; with --start-new, replace the execution")
	f.StringVar(&o.Root, "root", "", "let the hank refer to files anywhere in this `folder`")
	f.BoolVar(&o.IgnoreRigFailures, "ignore-rig-failures", false, "treat every rig item as allowFailure")
	f.Func("shim-idle-timeout", "fail an attempt whose agent is silent for this many `seconds`", func(v string) (err error) {
		if o.IdleSeconds, err = strconv.Atoi(v); err != nil || o.IdleSeconds < 1 || o.IdleSeconds > 1800 {
			return errors.New("give a whole number from 1 to 1800")
		}
		return nil
	})
	f.Func("anthropic-base-url", "send Anthropic's calls to this `URL`", func(v string) error {
		if u, err := url.Parse(v); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return errors.New("give a URL that starts with http:// or https://")
		}
		o.AnthropicBaseURL = v
		return nil
	})
	f.Func("snapshot-limit", "keep git-ignored files in snapshots up to this `size` (default 512MiB)", func(v string) (err error) {
		o.SnapshotLimit, err = parseSize(v)
		return err
	})
	f.BoolVar(&a.unattended, "headless", false, "print lines instead of opening the terminal UI, and never ask a question")
}

// params is the value of --param.
type params struct{ values *map[string]string }

func (params) String() string { return "" }
func (params) Type() string   { return "stringArray" }

func (p params) Set(v string) error {
	name, value, ok := strings.Cut(v, "=")
	if !ok || name == "" {
		return errors.New("write it as NAME=VALUE")
	} else if _, twice := (*p.values)[name]; twice {
		return fmt.Errorf("%s is given twice", name)
	} else if *p.values == nil {
		*p.values = map[string]string{}
	}
	(*p.values)[name] = value
	return nil
}

var leadingNumber = regexp.MustCompile(`^\d*\.?\d+([eE][-+]?\d+)?`)

// amount parses a positive number. Hankweave ignores what follows it, so this
// does too, but says so: 10m is not ten minutes.
func (a *app) amount(flag, unit string, to *float64) func(string) error {
	return func(v string) (err error) {
		number := leadingNumber.FindString(v)
		if *to, err = strconv.ParseFloat(number, 64); err != nil || *to <= 0 || math.IsInf(*to, 0) {
			return fmt.Errorf("give a number of %s above 0, such as 2.5", unit)
		}
		if number != v {
			a.errOut.Notice(fmt.Sprintf("Warning: %s %s is read as %s %s", flag, v, number, unit))
		}
		return nil
	}
}

var size = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$`)

// parseSize reads bytes, or K, M, G or T of them in powers of 1024.
func parseSize(v string) (int64, error) {
	parts := size.FindStringSubmatch(v)
	if parts == nil {
		return 0, errors.New("give a size such as 200MiB or 2GiB")
	}
	n, err := strconv.ParseFloat(parts[1], 64)
	if parts[2] != "" {
		n *= math.Pow(1024, float64(1+strings.Index("kmgt", strings.ToLower(parts[2]))))
	}
	// In the options zero means not given, so no room at all is one byte.
	return int64(min(max(n, 1), 1<<62)), err
}
