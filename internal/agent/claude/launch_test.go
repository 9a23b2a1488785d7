package claude

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/hank/model"
	"github.com/hankloom/hankloom/internal/testing/agenttest"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
}

func TestEnvironment(t *testing.T) {
	bedrock := model.Spec{Provider: "amazon-bedrock", Wire: model.WireBedrock}
	gateway := model.Spec{Provider: "gate", Wire: model.WireAnthropic, BaseURL: "http://127.0.0.1:1/v1", KeyEnv: "GATE_API_KEY"}
	for name, c := range map[string]struct {
		spec       model.Spec
		host, want string // an empty value is wanted absent
		codon      map[string]string
		key        string
	}{
		"plain": {
			spec: agenttest.Sonnet, key: "k",
			host: "ANTHROPIC_API_KEY=k https_proxy=p SSL_CERT_FILE=c AWS_PROFILE=a CLAUDE_CODE_X=x CLAUDE_CODE_CHILD_SESSION=1",
			want: "ANTHROPIC_API_KEY= https_proxy=p SSL_CERT_FILE=c AWS_PROFILE= CLAUDE_CODE_X=x CLAUDE_CODE_CHILD_SESSION= DISABLE_AUTO_COMPACT=1",
		},
		"codon": {
			spec: agenttest.Sonnet, key: "own", host: "ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=host",
			codon: map[string]string{"ANTHROPIC_API_KEY": "own", "ANTHROPIC_BASE_URL": "codon", "CLAUDE_CONFIG_DIR": "d"},
			want:  "ANTHROPIC_API_KEY=own ANTHROPIC_BASE_URL=codon CLAUDE_CONFIG_DIR=private",
		},
		"login": {spec: agenttest.Sonnet, host: "CLAUDE_CONFIG_DIR=d", want: "CLAUDE_SECURESTORAGE_CONFIG_DIR=d"},
		"another provider": {
			spec: gateway, key: "g", host: "GATE_API_KEY=g ANTHROPIC_API_KEY=k ANTHROPIC_AUTH_TOKEN=t",
			want: "GATE_API_KEY= ANTHROPIC_API_KEY= ANTHROPIC_AUTH_TOKEN= ANTHROPIC_BASE_URL=http://127.0.0.1:1",
		},
		"bedrock": {
			spec: bedrock, host: "AWS_PROFILE=worker HANKWEAVE_AWS_REGION=overlay", codon: map[string]string{"AWS_PROFILE": "codon"},
			want: "CLAUDE_CODE_USE_BEDROCK=1 AWS_PROFILE=worker AWS_REGION=us-east-1 ANTHROPIC_BEDROCK_BASE_URL=",
		},
		"bedrock gateway": {spec: bedrock, host: "AMAZON_BEDROCK_BASE_URL=u", want: "ANTHROPIC_BEDROCK_BASE_URL=u"},
	} {
		env, key := environment(agent.Request{Model: c.spec, Env: agent.Env{Host: strings.Fields(c.host), Codon: c.codon}}, "private")
		if key != c.key {
			t.Errorf("%s: key %q", name, key)
		}
		for entry := range strings.FieldsSeq(c.want) {
			variable, want, _ := strings.Cut(entry, "=")
			if got := (agent.Env{Host: env}).Get(variable); got != want {
				t.Errorf("%s: %s = %q, want %q", name, variable, got, want)
			}
		}
	}
}
