package record

import (
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

// Filename is a path that keeps its bytes in JSON, where a plain string loses those that are not UTF-8.
type Filename string

// MarshalText writes the path with Go's escapes.
func (f Filename) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(f))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText undoes MarshalText.
func (f *Filename) UnmarshalText(text []byte) error {
	name, err := strconv.Unquote(`"` + string(text) + `"`)
	*f = Filename(name)
	return err
}

// storedOutput is an Output in JSON. The exact forms are there only for a path that is not UTF-8.
type storedOutput struct {
	Path      string   `json:"path"`
	Name      string   `json:"name"`
	ExactPath Filename `json:"exactPath,omitempty"`
	ExactName Filename `json:"exactName,omitempty"`
}

// MarshalJSON keeps every byte of the path and the name.
func (o Output) MarshalJSON() ([]byte, error) {
	stored := storedOutput{Path: o.Path, Name: o.Name}
	if !utf8.ValidString(o.Path) {
		stored.ExactPath = Filename(o.Path)
		stored.ExactName = Filename(o.Name)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON undoes MarshalJSON.
func (o *Output) UnmarshalJSON(data []byte) error {
	var stored storedOutput
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*o = Output{Path: stored.Path, Name: stored.Name}
	if stored.ExactPath != "" {
		*o = Output{Path: string(stored.ExactPath), Name: string(stored.ExactName)}
	}
	return nil
}
