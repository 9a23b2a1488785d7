// Package frontmatter holds what a prompt file says about itself. It is apart
// from hank, so that events can carry it without the loader.
package frontmatter

// Fields describes a prompt file to people. It configures nothing.
type Fields struct {
	Name        string   `json:"name,omitempty"`
	Description string   `json:"description,omitempty"`
	Version     string   `json:"version,omitempty"`
	Author      string   `json:"author,omitempty"`
	Tags        []string `json:"tags,omitempty"`
}
