// Package schemas embeds the JSON Schemas of the files that users write.
package schemas

import (
	"embed"
	"io/fs"
	"strings"
)

// Suffix follows a schema's name in its file name, by which other schemas refer to it.
const Suffix = ".schema.json"

//go:embed *.schema.json
var files embed.FS

// Get returns the schema with the given name, such as "hank".
func Get(name string) ([]byte, bool) {
	data, err := files.ReadFile(name + Suffix)
	return data, err == nil
}

// Names lists the schemas in alphabetical order.
func Names() []string {
	names, _ := fs.Glob(files, "*"+Suffix) // fails only for a malformed pattern
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, Suffix)
	}
	return names
}
