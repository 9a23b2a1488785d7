package report

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
)

// chunkSize is how many bytes of items the page unpacks at a time.
const chunkSize = 512 << 10

// chunks writes lines of JSON as numbered elements, in gzip and base64.
type chunks struct {
	out     *bufio.Writer
	pending bytes.Buffer
	count   int
	// err is the first failure, which finish returns.
	err error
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
	c.fail(pack(c.out, c.pending.Bytes()))
	c.pending.Reset()
	fmt.Fprintln(c.out, "</script>")
}

func pack(w io.Writer, data []byte) error {
	text := base64.NewEncoder(base64.StdEncoding, w)
	zip := gzip.NewWriter(text)
	if _, err := zip.Write(data); err != nil {
		return err
	}
	if err := zip.Close(); err != nil {
		return err
	}
	return text.Close()
}

func (c *chunks) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}
