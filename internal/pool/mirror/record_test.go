package mirror_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/pool/mirror"
	"github.com/hankloom/hankloom/internal/storage/bucket"
	"github.com/hankloom/hankloom/internal/sys/version"
)

func folderStore(t *testing.T) bucket.Bucket {
	b, err := bucket.Open(t.Context(), t.TempDir())
	must(t, err)
	return b
}

func TestEveryFileOfARecordIsMirrored(t *testing.T) {
	b := folderStore(t)
	writer := newHost(t, b)
	// Opening makes each log, so one that record.Files forgot would show too.
	r, err := record.Open(writer.dir)
	must(t, err)
	must(t, r.Close())
	for _, file := range record.Files() {
		writer.write(file.Path, file.Path+"\n")
	}
	must(t, writer.Create(t.Context()))
	reader := newHost(t, b).pull(mirror.Record)
	reader.want(writer.files())

	for _, file := range record.Files() {
		writer.append(file.Path, "more\n")
	}
	writer.push()
	reader.pull(mirror.Record).want(writer.files())
}

// A build that does not know a file takes a commit that names it for damaged,
// unless the commit says that its format is newer.
func TestANewRecordFileNeedsANewFormat(t *testing.T) {
	known := []string{"timeline.json", "events/events.jsonl", "ledger.jsonl", "exports.jsonl", "effects.jsonl", "branches.jsonl"}
	for _, file := range record.Files() {
		if !slices.Contains(known, file.Path) {
			t.Errorf("format 1 has no %s; raise the mirror's format, write it in each commit, and list the file here", file.Path)
		}
	}
}

func TestANewerCommitFencesTheWriterAndCannotBeClaimed(t *testing.T) {
	b := folderStore(t)
	writer := started(t, b)
	commitKey := func(number int) string { return fmt.Sprintf("executions/%s/log/%012d", key, number) }
	must(t, bucket.Put(t.Context(), b, commitKey(1), []byte(`{"format":2,"number":"one","kind":"claim"}`+"\n")))

	wantErr(t, writer.Check(t.Context()), mirror.ErrFenced)
	if err := newHost(t, b).Pull(t.Context(), mirror.Record); !version.IsNewer(err) {
		t.Errorf("Pull gave %v", err)
	}
	if _, err := newHost(t, b).Claim(t.Context()); !version.IsNewer(err) {
		t.Errorf("Claim gave %v", err)
	}
	if claimed, err := b.Has(t.Context(), commitKey(2)); claimed || err != nil {
		t.Errorf("the refused claim wrote a commit: %v, %v", claimed, err)
	}
}

func TestAFailedInspectionLeavesTheWriterAlone(t *testing.T) {
	b := folderStore(t)
	writer := started(t, b)
	writer.write("timeline.json", `{"bundle":"newest"}`)
	writer.push()

	refusal := errors.New("not this one")
	other := newHost(t, b)
	_, err := other.ClaimIf(t.Context(), func(preview execution.Dir) error {
		timeline, err := record.ReadCurrent(preview.State())
		if err != nil || timeline.Bundle != "newest" {
			t.Errorf("the preview has the bundle %q: %v", timeline.Bundle, err)
		}
		return refusal
	})
	wantErr(t, err, refusal)
	must(t, writer.Check(t.Context()))
	other.want(files{})

	_, err = other.ClaimIf(t.Context(), func(execution.Dir) error { return nil })
	must(t, err)
	wantErr(t, writer.Check(t.Context()), mirror.ErrFenced)
	other.want(writer.files())
}
