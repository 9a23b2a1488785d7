package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// browser is a page in headless Chromium, driven over its debugging pipe.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	sent     int
	session  string
}

type browserReply struct {
	TargetID, SessionID string
	Result              struct{ Value string }
}

func (w *world) browse(chromium, url string) *browser {
	args := words(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
		--disable-sync --window-size=1400,1600 --remote-debugging-pipe`)
	// It can reach nothing but loopback.
	args = append(args, "--user-data-dir="+w.path("browser"), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	theirIn, commands, err := os.Pipe()
	must(w.t, err)
	replies, theirOut, err := os.Pipe()
	must(w.t, err)
	cmd := exec.Command(chromium, args...)
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	p := w.startCommand(cmd)
	theirIn.Close()
	theirOut.Close()

	b := &browser{t: w.t, commands: commands, replies: bufio.NewReader(replies)}
	w.t.Cleanup(func() {
		// It ends, with its children, when the pipe does.
		commands.Close()
		p.await("exit", p.exited)
		replies.Close()
	})
	page := b.call("Target.createTarget", `{"url": `+quote(url)+`}`)
	b.session = b.call("Target.attachToTarget", `{"flatten": true, "targetId": `+quote(page.TargetID)+`}`).SessionID
	return b
}

func (b *browser) call(method, params string) browserReply {
	b.sent++
	_, err := fmt.Fprintf(b.commands, `{"id": %d, "sessionId": %q, "method": %q, "params": %s}`+"\x00", b.sent, b.session, method, params)
	must(b.t, err)
	for {
		raw, err := b.replies.ReadBytes(0)
		must(b.t, err)
		var message struct {
			ID     int
			Result browserReply
		}
		must(b.t, json.Unmarshal(raw[:len(raw)-1], &message))
		if message.ID == b.sent {
			return message.Result
		}
	}
}

// text is what the page shows, with its frames, in which the Temporal UI draws labels.
func (b *browser) text() string {
	const script = `[document, ...Array.from(document.querySelectorAll("iframe"), f => f.contentDocument)].map(d => d?.body?.innerText).join("\n")`
	return b.call("Runtime.evaluate", `{"expression": `+quote(script)+`}`).Result.Value
}
