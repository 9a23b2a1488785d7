// Package gitsource fetches hanks from git repositories, with no git program.
package gitsource

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const defaultFile = "hank.json"

// scp is the scheme that we give to git@host:path. It is not ssh://, whose
// paths start at the host's root and not at the user's home.
const scp = "scp"

var (
	remoteForm  = regexp.MustCompile(`^(git@|(?i:https?|ssh|file)://)`)
	scpForm     = regexp.MustCompile(`^git@([\w.-]+):([^#]*)(?:#(.*))?$`)
	defaultPort = map[string]string{"http": ":80", "https": ":443", "ssh": ":22"}
)

// Source is a hank in a repository.
type Source struct {
	// URL is the repository's, with any credentials. Show it through Redact.
	URL string
	// Ref is a branch, tag or commit. Empty means main, or else master, or
	// else the repository's default branch.
	Ref string
	// File is the hank's path in the repository. A URL does not say where a
	// branch with a slash in its name ends, so Fetch may divide the two elsewhere.
	File string
}

// Is reports whether ref is meant as a git URL rather than a path.
func Is(ref string) bool { return remoteForm.MatchString(ref) }

// Parse reads REPO, REPO#ref, REPO#ref/path/file.json and a browser's
// REPO/tree/ref/path or REPO/blob/ref/path.
func Parse(ref string) (Source, error) {
	a, err := parse(ref)
	if err == nil && len(a.repo) == 0 {
		err = errors.New("it names no repository")
	}
	if err != nil {
		return Source{}, fmt.Errorf("%q is not a usable git URL: %w; "+
			"write it as https://HOST/OWNER/REPO#REF/PATH/hank.json", Redact(ref), err)
	}
	return Source{URL: a.url(), Ref: a.ref, File: a.file}, nil
}

// Redact returns ref without credentials, for showing or recording.
func Redact(ref string) string {
	scheme, rest, found := strings.Cut(ref, "://")
	if !found {
		return ref
	}
	// In a malformed URL, a password may run on past a slash or a hash sign.
	end := len(rest)
	if a, err := parse(ref); err == nil && len(a.repo) > 0 {
		end = strings.Index(rest, "/")
	}
	rest, _, _ = strings.Cut(rest[strings.LastIndex(rest[:end], "@")+1:], "?")
	return scheme + "://" + rest
}

// address is a URL in the one spelling that is both judged by Allowed and
// fetched, so that the two cannot read it differently.
type address struct {
	scheme, host string
	user         *url.Userinfo
	// rooted is false for a path that starts in an SSH user's home.
	rooted    bool
	repo      []string
	ref, file string
}

func parse(ref string) (address, error) {
	a, fullPath, fragment, err := split(ref)
	if err != nil {
		return a, err
	}
	a.rooted = strings.HasPrefix(fullPath, "/")
	a.repo = segments(fullPath)
	a.file = defaultFile
	inside := segments(fragment)
	at := a.browserView()
	if at > 0 {
		// In a browser's URL the fragment is a line number or a heading.
		inside = a.repo[at+1:]
		a.repo = a.repo[:at]
		if a.repo[at-1] == "-" {
			a.repo = a.repo[:at-1]
		}
	}
	// These would mean something else to a server, or after a second decoding.
	if err := checkSegments(a.repo, `%\?#;:@`); err != nil {
		return a, err
	}
	if err := checkSegments(inside, `\`); err != nil {
		return a, err
	}
	n := len(inside)
	switch {
	case n > 1 && strings.HasSuffix(strings.ToLower(inside[n-1]), ".json"):
		a.ref = inside[0]
		a.file = path.Join(inside[1:]...)
	case at > 0:
		a.ref = inside[0]
		a.file = path.Join(path.Join(inside[1:]...), defaultFile)
	default:
		a.ref = path.Join(inside...)
	}
	return a, nil
}

// split never passes on url.Parse's error, which quotes the password.
func split(ref string) (a address, fullPath, fragment string, err error) {
	if m := scpForm.FindStringSubmatch(ref); m != nil {
		return address{scheme: scp, host: strings.ToLower(m[1]), user: url.User("git")}, m[2], m[3], nil
	}
	u, err := url.Parse(ref)
	switch {
	case err != nil || !Is(ref) || u.Scheme == "":
		return a, "", "", errors.New("it is malformed (special characters in a password must be percent-encoded)")
	case u.Scheme == "file" && (u.Host != "" || u.User != nil):
		return a, "", "", errors.New("a file URL starts with file:/// and an absolute path")
	case u.Scheme != "file" && u.Hostname() == "":
		return a, "", "", errors.New("it names no host")
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), defaultPort[u.Scheme])
	return address{scheme: u.Scheme, host: host, user: u.User}, u.Path, u.Fragment, nil
}

// browserView returns the index of the "tree" or "blob" that ends the repository's path, or 0.
func (a address) browserView() int {
	for i := 2; i < len(a.repo)-1 && strings.HasPrefix(a.scheme, "http"); i++ {
		if a.repo[i] == "tree" || a.repo[i] == "blob" {
			return i
		}
	}
	return 0
}

func (a address) path() string {
	if a.rooted {
		return "/" + path.Join(a.repo...)
	}
	return path.Join(a.repo...)
}

func (a address) url() string {
	if a.scheme == scp {
		return "git@" + a.host + ":" + a.path()
	}
	return (&url.URL{Scheme: a.scheme, User: a.user, Host: a.host, Path: a.path()}).String()
}

func segments(p string) []string { return strings.FieldsFunc(p, func(r rune) bool { return r == '/' }) }

func checkSegments(all []string, forbidden string) error {
	if slices.Contains(all, "..") || slices.Contains(all, ".") {
		return errors.New(`its path has "." or ".." in it`)
	}
	for _, r := range strings.Join(all, "") {
		if unicode.IsControl(r) || strings.ContainsRune(forbidden, r) {
			return fmt.Errorf("its path has %q in it", r)
		}
	}
	return nil
}
