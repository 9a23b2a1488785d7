package tools

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

const (
	headBytes = 10_000
	tailBytes = 20_000
	maxSpool  = 32 << 20
)

// capture keeps the start and the end of a command's output, and spools it to
// a file once it is too long to show, so that nothing need be run again.
type capture struct {
	dir        string
	head, tail []byte
	total      int64
	spool      *os.File
	spoolErr   error
}

func (c *capture) Write(p []byte) (int, error) {
	if c.total+int64(len(p)) > headBytes+tailBytes {
		c.save(p[:min(int64(len(p)), max(maxSpool-c.total, 0))])
	}
	c.total += int64(len(p))
	n := min(len(p), headBytes-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, p[n:]...)
	c.tail = c.tail[max(len(c.tail)-tailBytes, 0):]
	return len(p), nil
}

// save gives up quietly, since a full disk must not stop the command.
func (c *capture) save(p []byte) {
	if c.spool == nil && c.spoolErr == nil {
		c.spoolErr = c.openSpool()
	}
	if c.spoolErr != nil || len(p) == 0 {
		return
	}
	_, c.spoolErr = c.spool.Write(p)
}

// openSpool starts the file with the output so far.
func (c *capture) openSpool() (err error) {
	c.spool, err = os.CreateTemp(c.dir, "output-*.txt")
	if err != nil {
		return err
	}
	_, err = c.spool.WriteString(string(c.head) + string(c.tail))
	return err
}

// finish closes the spool and returns what the model is to see.
func (c *capture) finish() string {
	if c.spool != nil {
		c.spoolErr = errors.Join(c.spoolErr, c.spool.Close())
	}
	gap := ""
	if cut := c.total - int64(len(c.head)+len(c.tail)); cut > 0 {
		way := "Send the output to a file to see them"
		if c.spoolErr == nil && c.total > maxSpool {
			way = fmt.Sprintf("The first %d MiB are in %s", maxSpool>>20, c.spool.Name())
		} else if c.spoolErr == nil {
			way = "The whole output is in " + c.spool.Name()
		}
		gap = fmt.Sprintf("\n[%d bytes cut here. %s ]\n", cut, way)
	}
	return strings.TrimRight(strings.ReplaceAll(string(c.head)+gap+string(c.tail), "\x00", ""), "\n")
}
