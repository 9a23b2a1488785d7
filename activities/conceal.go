package activities

import (
	"regexp"
	"slices"
	"strings"

	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/plan/protocol"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// harmless variables hold paths and locales, which a message is unreadable without.
var harmless = regexp.MustCompile(`^(_|HOME|PATH|PWD|OLDPWD|SHELL|TERM|USER|LOGNAME|LANG|LC_\w+|TMPDIR|XDG_\w+|HANKLOOM_HOME|GOROOT|GOPATH|GOCACHE)$`)

// conceal makes text fit for history: short, and without the value of any
// variable that could be a secret.
func conceal(text string, environ []string, codonEnv map[string]string) string {
	type secret struct{ name, value string }
	var secrets []secret
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if (agent.LooksSecret(name) && len(value) >= 6) || (len(value) >= 12 && !harmless.MatchString(name)) {
			secrets = append(secrets, secret{name, value})
		}
	}
	for name, value := range codonEnv {
		if len(value) >= 6 {
			secrets = append(secrets, secret{name, value})
		}
	}
	// Longest first, or a secret that starts with another would be left half visible.
	slices.SortFunc(secrets, func(a, b secret) int { return len(b.value) - len(a.value) })
	var pairs []string
	for _, s := range secrets {
		pairs = append(pairs, s.value, "[$"+s.name+"]")
	}
	return strings.ToValidUTF8(excerpt.Ends(strings.NewReplacer(pairs...).Replace(text), protocol.MaxMessage), "�")
}

func (t *task) conceal(text string) string { return conceal(text, t.Environ, t.codon.Env) }

// failRun is the error that ends the run, with the context of its error event.
func (t *task) failRun(context, message string) error {
	return temporal.NewNonRetryableApplicationError(t.conceal(message), protocol.RunFailed, nil, context)
}
