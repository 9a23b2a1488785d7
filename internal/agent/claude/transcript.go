package claude

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/agent/content"
	"github.com/hankloom/hankloom/internal/sys/proc"
)

// entry is the fields that we use from a line of a transcript.
type entry struct {
	Type    string  `json:"type"`
	Subtype string  `json:"subtype"`
	Message message `json:"message"`
	Error   struct {
		Message string `json:"message"`
	} `json:"error"`
}

// transcript follows the files in which the program saves a conversation. It
// writes them about 100 ms late.
type transcript struct {
	dir, id string
	files   map[string]*follower // by speaker
	hasTurn bool                 // an earlier launch sent the request's prompt

	// What this launch has saved so far.
	usage     map[string]content.Usage // final, by message id
	results   map[string]bool          // by tool use id
	lastError string
}

type follower struct {
	offset int64
	lines  io.Writer
}

// openTranscript makes req.Dir ready for the launch.
func openTranscript(req agent.Request) (*transcript, error) {
	t := &transcript{
		dir: req.Dir, id: req.SessionID,
		files: map[string]*follower{}, usage: map[string]content.Usage{}, results: map[string]bool{},
	}
	stem, found := t.find()
	switch {
	case req.Resume && !found:
		return nil, fmt.Errorf("%w: there is no transcript of session %s", agent.ErrUnusable, t.id)
	case req.Resume:
		size, err := t.mend(stem+".jsonl", turnID(req))
		if err != nil {
			return nil, err
		}
		t.follower("").offset = size
	case found:
		// The program will not start over under an id that it has a transcript of.
		// The transcript goes last, since it is how the rest is found.
		if err := os.RemoveAll(stem); err != nil {
			return nil, err
		}
		if err := os.Remove(stem + ".jsonl"); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// find returns the transcript's path without its extension, which is also the
// folder of its subagents.
func (t *transcript) find() (stem string, found bool) {
	folders, _ := os.ReadDir(t.dir)
	for _, folder := range folders {
		stem := filepath.Join(t.dir, folder.Name(), t.id)
		if info, err := os.Stat(stem + ".jsonl"); err == nil && info.Mode().IsRegular() {
			return stem, true
		}
	}
	return "", false
}

// mend drops a last line that a kill tore. Damage anywhere else is refused,
// because the program would silently go on with part of the conversation.
func (t *transcript) mend(path, turn string) (size int64, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var number, damaged, torn int
	var prompted, atEnd bool
	lines := proc.Lines(maxLine, func(data []byte, cut bool) {
		var head struct {
			Type string `json:"type"`
			UUID string `json:"uuid"`
		}
		number++
		switch {
		case atEnd && cut:
			damaged = number
		case atEnd:
			torn = len(data)
		case !cut && len(data) > 0:
			if !content.Decode(data, &head) {
				damaged = number
			}
		}
		prompted = prompted || head.Type == "user"
		t.hasTurn = t.hasTurn || head.Type == "user" && head.UUID == turn
	})
	size, err = io.Copy(lines, file)
	if err != nil {
		return 0, err
	}
	atEnd = true
	lines.Close()
	switch {
	case damaged > 0:
		return 0, fmt.Errorf("%w: line %d of %s is damaged", agent.ErrUnusable, damaged, path)
	case !prompted:
		return 0, fmt.Errorf("%w: %s holds no message", agent.ErrUnusable, path)
	case torn > 0:
		size -= int64(torn)
		return size, file.Truncate(size)
	}
	return size, nil
}

func (t *transcript) follower(speaker string) *follower {
	if t.files[speaker] == nil {
		t.files[speaker] = &follower{lines: proc.Lines(maxLine, t.note)}
	}
	return t.files[speaker]
}

// catchUp reads what a speaker's file has gained. It may not exist yet.
func (t *transcript) catchUp(speaker string) {
	stem, found := t.find()
	if !found {
		return
	}
	if speaker != "" {
		stem = filepath.Join(stem, "subagents", "agent-"+speaker)
	}
	file, err := os.Open(stem + ".jsonl")
	if err != nil {
		return
	}
	defer file.Close()
	f := t.follower(speaker)
	if _, err := file.Seek(f.offset, io.SeekStart); err != nil {
		return
	}
	n, _ := io.Copy(f.lines, file) // the rest is read next time
	f.offset += n
}

func (t *transcript) note(data []byte, cut bool) {
	var e entry
	if cut || !content.Decode(data, &e) {
		return
	}
	switch {
	case e.Type == "assistant" && e.Message.StopReason != "":
		t.usage[e.Message.ID] = e.Message.Usage
	case e.Type == "user":
		for _, b := range e.Message.Content {
			t.results[b.ToolUseID] = true
		}
	case e.Subtype == "api_error":
		t.lastError = e.Error.Message
	}
}
