package hank

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
)

func (l *loader) checkAccept(s placed) {
	accept := s.Accept
	at := s.at + "/accept"
	if accept == nil {
		return
	}
	l.checkCommand(at+"/run", accept.Run)
	l.checkPatterns(at+"/files", accept.Files)
	for i, glob := range accept.Files {
		if len(glob) > 1 && glob[0] == '!' {
			l.errorf(item(at+"/files", i), "each glob here must match a file, so it cannot start with !; "+
				"check for absence in accept.run")
		}
	}
	schemas := map[string]string{}
	for _, file := range slices.Sorted(maps.Keys(accept.Schemas)) {
		at := jsonfile.Member(at+"/schemas", file)
		ref := accept.Schemas[file]
		clean := path.Clean(file)
		switch {
		case clean == "." || path.IsAbs(clean) || climbs(clean) || strings.ContainsRune(file, 0):
			l.errorf(at, `%q is not a file inside the workspace; write its path from there, such as "out/result.json"`, file)
		case schemas[clean] != "":
			l.errorf(at, "%q has a schema already; keep only one", clean)
		}
		if l.follow(l.main, at, &ref) {
			l.checkSchema(at, ref)
		}
		schemas[clean] = ref
	}
	if len(schemas) > 0 {
		accept.Schemas = schemas
	}
}

func (l *loader) checkSchema(at, ref string) {
	if l.schemas[ref] {
		return
	}
	l.schemas[ref] = true
	if text, ok := l.readText(l.main, at, ref); ok {
		if err := jsonfile.CheckSchema([]byte(text)); err != nil {
			l.errorf(at, "cannot use %q as a JSON Schema: %v", ref, err)
		}
	}
}
