package model

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

const (
	defaultRegion = "us-east-1"
	bedrockURL    = "https://bedrock-runtime." + defaultRegion + ".amazonaws.com"
)

// AWSRegion is the region in which Bedrock is called.
func AWSRegion(getenv func(string) string) string {
	return cmp.Or(getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"), defaultRegion)
}

// AWSFiles returns the paths of the shared configuration and credentials. One
// that has no path, for want of a home, is empty.
func AWSFiles(getenv func(string) string) (config, credentials string) {
	if home := getenv("HOME"); home != "" {
		config = filepath.Join(home, ".aws", "config")
		credentials = filepath.Join(home, ".aws", "credentials")
	}
	return cmp.Or(getenv("AWS_CONFIG_FILE"), config), cmp.Or(getenv("AWS_SHARED_CREDENTIALS_FILE"), credentials)
}

// HasAWSCredentials reports whether the environment or the user's files offer
// a way into Bedrock. It uses no network, so it cannot see an instance's role.
func HasAWSCredentials(getenv func(string) string) bool {
	set := func(name string) bool { return getenv(name) != "" }
	exists := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular() && info.Size() > 0
	}
	config, credentials := AWSFiles(getenv)
	return set("AWS_ACCESS_KEY_ID") && set("AWS_SECRET_ACCESS_KEY") ||
		set("AWS_ROLE_ARN") && set("AWS_WEB_IDENTITY_TOKEN_FILE") ||
		slices.ContainsFunc([]string{
			"AWS_BEARER_TOKEN_BEDROCK", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
		}, set) ||
		SkipsBedrockAuth(getenv) || exists(config) || exists(credentials)
}

// SkipsBedrockAuth reports whether a gateway in front of Bedrock signs the calls.
func SkipsBedrockAuth(getenv func(string) string) bool {
	return slices.Contains([]string{"1", "true"}, getenv("CLAUDE_CODE_SKIP_BEDROCK_AUTH"))
}

// IsClaude reports whether the model is one of Anthropic's, at Anthropic or on Bedrock.
func (s Spec) IsClaude() bool {
	return s.Provider == anthropic || s.Wire == WireBedrock && bedrockClaude.MatchString(s.ID)
}
