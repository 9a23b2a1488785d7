package archive

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode"

	"github.com/hankloom/hankloom/internal/plan"
)

// maxName leaves room under the 255 bytes that file systems allow.
const maxName = 200

// Folder is where, under the archive, the files of the step at a cursor go:
// plan, build-2/review-2 for a codon in a loop, and build-loop for the loop's
// own. Each further container adds a level.
func Folder(at plan.Cursor, isLoop bool) string {
	var levels []string
	var rounds string
	for _, frame := range at[:max(len(at)-1, 0)] {
		round := "-" + strconv.Itoa(frame.Iteration)
		levels = append(levels, safeName(frame.ID+round))
		rounds = rounds + round
	}
	if isLoop {
		rounds = "-loop"
	}
	return path.Join(append(levels, safeName(at.Codon()+rounds))...)
}

// safeName makes one plain file name of any text, and different names of different texts.
func safeName(text string) string {
	var name strings.Builder
	for i, c := range text {
		if c == '/' || c == '\\' || c == '%' || c == '.' && i == 0 || !unicode.IsPrint(c) {
			fmt.Fprintf(&name, "%%%02X", string(c))
		} else {
			name.WriteRune(c)
		}
	}
	if name.Len() == 0 || name.Len() > maxName {
		head := strings.ToValidUTF8(name.String()[:min(name.Len(), maxName)], "")
		return fmt.Sprintf("%s%%%.8x", head, sha256.Sum256([]byte(text)))
	}
	return name.String()
}
