package e2e

import (
	"strings"
	"testing"
)

func TestValidateShowsNestedStepsAndTheirBudgets(t *testing.T) {
	w := newWorld(t)
	w.write("hank.json", `{"params": {"topic": {}}, "hank": [
		{"type": "forEach", "id": "each", "items": [1, 2], "when": "test -e go", "budget": {"maxDollars": 4}, "codons": [
			{"type": "loop", "id": "build", "name": "Build", "budget": {"maxDollars": 1},
			 "terminateOn": {"type": "commandSucceeds", "run": "make", "limit": 3},
			 "codons": [`+codon("mend", `"onFailure": "block"`)+`]},
			{"type": "command", "id": "ship", "run": "make ship", "once": true}]}]}`)
	says(t, strings.Join(words(w.run(0, "validate", "hank.json")), " "),
		"└─ each × 2 forEach when `test -e go`, 4 at a time ├─ build × up to 3 loop until `make` │ └─ mend builtin",
		"failure blocks └─ ship command `make ship`, once",
		"each $4.00 - shared build $1.00 - shared mend $1.00 - complete",
		"topic (required)", "--param topic=VALUE", "VALID, but a run needs the options")
}
