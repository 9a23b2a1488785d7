// Package version names this build, and guards stored data from builds too old for it.
package version

import (
	"fmt"
	"runtime/debug"
	"strings"
)

// String is the version of this build.
func String() string {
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
