package agent

import "regexp"

var secretName = regexp.MustCompile(`(?i)key|token|secret|pass|credential|auth|cookie|private|dsn`)

// LooksSecret reports whether a variable's name suggests that its value must not be shown.
func LooksSecret(name string) bool { return secretName.MatchString(name) }
