// Package version names this build, and guards stored data from builds too old for it.
package version

import (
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

// CheckFormat refuses data whose format is newer than the one this build writes.
func CheckFormat(what string, found, newest int) error {
	if found <= newest {
		return nil
	}
	return fmt.Errorf("%s has format %d, and this Hankloom (%s) reads up to format %d; upgrade Hankloom to open it", what, found, String(), newest)
}
