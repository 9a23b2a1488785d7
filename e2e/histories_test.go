package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

// TestSavedHistories adds to the histories that the workflow's own test replays.
// Between them its runs take the workflow down each of its paths.
func TestSavedHistories(t *testing.T) {
	if os.Getenv("HANKLOOM_TEST_SAVE") == "" {
		t.Skip(`"make histories" runs this`)
	}
	t.Run("local", func(t *testing.T) {
		w := newWorld(t)
		crash, quota := newTrap(), atomic.Bool{}
		w.serve(crash.holding(at("a", 1), func(r fakeapi.Request) fakeapi.Reply {
			switch id := codonOf(r); {
			case id == "ignored":
				return refusal(401, "invalid x-api-key")
			case id == "limited" && !quota.Swap(true):
				return fakeapi.Reply{Error: &fakeapi.Error{Status: 429, Message: "rate limit", Header: http.Header{"Retry-After": {"7200"}}}}
			}
			return signing(r)
		}))
		w.hankWithBudget(`{"maxDollars": 10, "allocation": "proportional-strict", "shares": {"l": 0.05}}`,
			codon("a", quickRetry, rig(`echo try >> tries; [ $(wc -l < tries) -eq 2 ]`), output("log.txt", "true")),
			codon("ignored", `"onFailure": "ignore"`), loop("l", 9, "", codon("b")), codon("limited"),
			codon("z", output("log.txt", `test -e "$WORLD/pass"`)))
		p := w.start(line()...)
		p.await("the trap", crash.isSprung)
		p.kill()
		p = w.start(line()...)
		p.awaitText("Waiting until")
		p.signal(syscall.SIGINT)
		p.wait(130)
		w.run(1, line("--max-cost", "11")...)
		f := w.temporal("exec")
		f.save("local-failed")
		f.close()
		w.write("pass", "")
		w.run(0, "rollback", "exec", "--to", "b#0")
		w.temporal("exec").save("local-reset")
	})
	t.Run("steps", func(t *testing.T) {
		w := newWorld(t)
		w.serve(signing)
		w.hank(
			codon("unneeded", `"when": "false"`),
			codon("judged", `"accept": {"run": "test -e $WORLD/mended"}, "onFailure": "block", "archiveOnSuccess": ["log.txt"], "sentinels": [{"sentinelConfig": {
				"id": "s", "name": "s", "model": "haiku", "trigger": {"type": "event", "on": ["codon.completed"]}, "execution": {"strategy": "immediate"}, "userPromptText": "Well?"}}]`),
			step("loop", "until", `"name": "until", "terminateOn": {"type": "commandSucceeds", "run": "test -e 1", "limit": 3}`, holding(shell("count", "touch $HANK_ITERATION", `"when": "true"`))),
			step("forEach", "each", `"items": ["p", "q"]`, holding(step("approval", "sign", `"message": "Well?", "timeoutSeconds": 3600`), shell("send", "true", `"once": true`))),
		)
		w.run(3, line()...)
		w.write("mended", "")
		w.run(0, "release", "exec", "judged")
		w.run(3, line()...)
		w.run(0, "approve", "exec", "sign#0")
		w.run(0, "approve", "exec", "sign#1")
		w.run(0, line()...)
		f := w.temporal("exec")
		f.save("steps")
		f.branches()[0].save("branch")
	})
	t.Run("pool", func(t *testing.T) {
		t.Parallel()
		lost, paused, skipped, cancelled := newTrap(), newTrap(), newTrap(), newTrap()
		p := newPool(t, newCluster(t), "", lost.holding(at("a", 1), paused.holding(at("b", 1), skipped.holding(at("c", 1), cancelled.holding(at("d", 1), signing)))))
		p.hank(codon("a", rig("true")), codon("b", output("log.txt", "true")), codon("c"), codon("d"))
		id := p.submit()
		w := p.worker("A")
		w.await("the trap", lost.isSprung)
		w.kill()
		w = p.worker("B")
		w.await("the trap", paused.isSprung)
		p.run(0, "pause", id)
		p.awaitState(id, control.Paused)
		p.run(0, "resume", id)
		w.await("the trap", skipped.isSprung)
		p.run(0, "skip", id)
		w.await("the trap", cancelled.isSprung)
		p.run(0, "cancel", id)
		p.awaitState(id, "failed")
		p.workflow(id).save("pool-cancelled")
	})
}

var (
	payload  = regexp.MustCompile(`"data":\s*"[^"]*"`)
	identity = regexp.MustCompile(`"(identity|name)":\s*"[^"]*[@:][^"]*"`)
)

// save writes the history without the names of this machine and its folders.
func (f *workflow) save(name string) {
	raw, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&historypb.History{Events: f.history()})
	must(f.t, err)
	raw = payload.ReplaceAllFunc(raw, func(member []byte) []byte {
		data, err := base64.StdEncoding.DecodeString(strings.Split(string(member), `"`)[3])
		must(f.t, err)
		return fmt.Appendf(nil, `"data":%q`, base64.StdEncoding.EncodeToString(bytes.ReplaceAll(data, []byte(f.dir+"/"), nil)))
	})
	raw = bytes.ReplaceAll(identity.ReplaceAll(raw, []byte(`"$1":"someone"`)), []byte(f.dir+"/"), nil)
	must(f.t, os.WriteFile(fmt.Sprintf("../workflows/testdata/%s-%s.json", time.Now().Format(time.DateOnly), name), append(raw, '\n'), 0o644))
}
