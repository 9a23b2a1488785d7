package archive

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/durable"
)

// Entry is one archived file in the manifest.
type Entry struct {
	SourcePath    string             `json:"sourcePath"`  // relative to the workspace
	ArchivePath   string             `json:"archivePath"` // relative to the execution
	CodonID       string             `json:"codonId"`
	LoopContext   *event.LoopContext `json:"loopContext,omitempty"`
	CheckpointSha string             `json:"checkpointSha"`
	Timestamp     time.Time          `json:"timestamp"`
}

type manifest struct {
	Version string  `json:"version"`
	Entries []Entry `json:"entries"`
}

// WriteManifest replaces archive-manifest.json. It is for people and their
// tools: a rollback takes the archive from its snapshot.
func WriteManifest(path string, entries []Entry) error {
	if entries == nil {
		entries = []Entry{} // a list in JSON, and not null
	}
	data, err := json.MarshalIndent(manifest{Version: "1.0.0", Entries: entries}, "", "  ")
	if err != nil {
		return fmt.Errorf("encode the archive's manifest: %w", err)
	}
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return fmt.Errorf("write the archive's manifest: %w", err)
	}
	if err := durable.WriteFile(path, append(data, '\n'), 0o644); err != nil {
		return fmt.Errorf("write the archive's manifest: %w", err)
	}
	return nil
}
