package protocol

import (
	"crypto/sha256"
	"fmt"
	"regexp"
)

var unsafeInKey = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// ExecutionKey names an execution in the store. The first run's id is part of it, so a
// workflow id that someone uses again starts clean.
func ExecutionKey(workflowID, firstRunID string) string {
	return KeyPrefix(workflowID) + "." + firstRunID
}

// KeyPrefix is a workflow id as the start of a key. An id that has to be changed
// or shortened gets a hash of itself, so that two ids do not become one.
func KeyPrefix(workflowID string) string {
	safe := unsafeInKey.ReplaceAllString(workflowID, "-")
	if safe == workflowID && len(safe) <= 100 {
		return workflowID
	}
	sum := sha256.Sum256([]byte(workflowID))
	return fmt.Sprintf("%.80s-%x", safe, sum[:4])
}
