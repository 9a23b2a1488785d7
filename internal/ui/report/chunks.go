package report

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

const (
	chunkSize = 512 << 10
	// maxText bounds one message, tool call or tool result.
	maxText = 16 << 10
	// maxListed bounds a list of paths or warnings.
	maxListed = 500
)

// roomFor is how many bytes each of an attempt's transcript, patch and logs may take.
func roomFor(attempts int) int {
	return min(max((96<<20)/max(attempts, 1), 8<<10), 2<<20)
}

// Tabs of an attempt, beside those named after a kind of log.
const (
	transcriptTab = "transcript"
	changesTab    = "changes"
	sentinelsTab  = "sentinels"
	eventsTab     = "events"
)

// item is one block of an attempt's text.
type item struct {
	Attempt int    `json:"attempt"`
	Tab     string `json:"tab"`
	// Kind is text, thinking, user, call, result, log, files, patch or cut.
	Kind  string `json:"kind"`
	Title string `json:"title,omitempty"`
	Text  string `json:"text,omitempty"`
	Time  int64  `json:"time,omitempty"`
	Bad   bool   `json:"bad,omitempty"`
	// Cut says what Text leaves out.
	Cut string `json:"cut,omitempty"`
}

// size counts an empty item too, so that room bounds their number.
func (it item) size() int { return len(it.Title) + len(it.Text) + 60 }

// fit masks an item, and keeps both ends of a long one.
func (b *builder) fit(it item, room int) item {
	it.Title, it.Text = excerpt.Line(b.mask(it.Title), 200), b.mask(it.Text)
	if n := len(it.Text); n > room {
		it.Text, it.Cut = excerpt.Ends(it.Text, room), fmt.Sprintf("%s of the middle is left out", amount(int64(n-room)))
	}
	return it
}

// add writes an item that has been masked.
func (b *builder) add(a *attempt, it item) {
	if it.Attempt = a.place; it.Cut != "" {
		b.index.Cuts++
	}
	if n := len(a.Chunks); n == 0 || a.Chunks[n-1] != b.chunks.count {
		a.Chunks = append(a.Chunks, b.chunks.count)
	}
	b.chunks.add(it)
}

func amount(bytes int64) string {
	switch {
	case bytes >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	case bytes >= 1<<10:
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d B", bytes)
}

// chunks writes lines of JSON as numbered elements, in gzip and base64.
type chunks struct {
	out     *bufio.Writer
	pending bytes.Buffer
	count   int
	err     error
}

func (c *chunks) add(it item) {
	c.fail(json.NewEncoder(&c.pending).Encode(it))
	if c.pending.Len() >= chunkSize {
		c.flush()
	}
}

func (c *chunks) flush() {
	c.write(fmt.Sprint("chunk-", c.count))
	c.count++
}

func (c *chunks) finish(ix *index) error {
	c.flush()
	c.fail(json.NewEncoder(&c.pending).Encode(ix))
	c.write("index")
	return c.err
}

func (c *chunks) write(id string) {
	fmt.Fprintf(c.out, `<script type="application/gzip" id="%s">`, id)
	text := base64.NewEncoder(base64.StdEncoding, c.out)
	zip := gzip.NewWriter(text)
	_, err := io.Copy(zip, &c.pending)
	c.fail(errors.Join(err, zip.Close(), text.Close()))
	c.pending.Reset()
	fmt.Fprintln(c.out, "</script>")
}

func (c *chunks) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}
