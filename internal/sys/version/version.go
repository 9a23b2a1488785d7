// Package version names this build, and guards stored data from builds too old for it.
package version

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
)

// stamped is set by the linker, in a release.
var stamped string

// String is the version of this build. Unless one is stamped, it is the one that
// the go command took from the module's tag or commit.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}

// NewerError means that data was written by a newer Hankloom. Nothing is wrong
// with the data, so a pool's worker leaves it to another.
type NewerError struct {
	What string
	// Found is the data's format, and Newest the last that this build reads.
	Found, Newest int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s has format %d, and this Hankloom (%s) reads up to format %d; upgrade Hankloom to open it",
		e.What, e.Found, String(), e.Newest)
}

// IsNewer reports whether an error is, or wraps, a NewerError.
func IsNewer(err error) bool {
	_, ok := errors.AsType[*NewerError](err)
	return ok
}

// CheckFormat gives a NewerError for data whose format is newer than the one this build writes.
func CheckFormat(what string, found, newest int) error {
	if found <= newest {
		return nil
	}
	return &NewerError{What: what, Found: found, Newest: newest}
}

// CheckJSON is CheckFormat for a JSON object with a "format" key, which format 1
// leaves out. It comes before decoding, since a newer format may not decode.
func CheckJSON(what string, data []byte, newest int) error {
	var stamp struct {
		Format int `json:"format"`
	}
	_ = json.Unmarshal(data, &stamp) // the caller's own decoding reports damage
	return CheckFormat(what, stamp.Format, newest)
}
