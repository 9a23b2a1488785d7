package llm

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/hank/model"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

// The SDKs get none of this machine's variables or credentials files.
func TestMain(m *testing.M) {
	os.Clearenv()
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	m.Run()
}

const noMetadata = "AWS_EC2_METADATA_DISABLED=true"

// offLimits is a server that fails the test if it is called.
func offLimits(t *testing.T) string {
	s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a request went to %s", r.URL) }))
	t.Cleanup(s.Close)
	return s.URL
}

func TestProcessEnvironmentIsNotUsed(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "GOOGLE_API_KEY"} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient")
	for _, name := range []string{"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"} {
		t.Setenv(name, offLimits(t))
	}
	everyWire(t, func(t *testing.T, spec model.Spec) {
		for _, keyed := range []bool{true, false} {
			headers := make(chan string, 1)
			env := serve(t, spec, func(_ http.ResponseWriter, r *http.Request) { headers <- fmt.Sprint(r.URL, r.Header) })
			if !keyed {
				spec.KeyEnv = ""
			}
			_, err := complete(t, spec, env)
			if len(headers) == 0 {
				t.Fatalf("no request was made: %v", err)
			}
			if got := <-headers; strings.Contains(got, "ambient") || strings.Contains(got, placeholderKey) || strings.Contains(got, fakeapi.Key) != keyed {
				t.Errorf("sent %s", got)
			}
		}
	})
}

func TestRedirectIsNotFollowed(t *testing.T) {
	_, err := complete(t, claude, serve(t, claude, http.RedirectHandler(offLimits(t), http.StatusTemporaryRedirect).ServeHTTP))
	if e, ok := errors.AsType[*Error](err); !ok || e.Evidence.Status != http.StatusTemporaryRedirect {
		t.Errorf("got %v", err)
	}
}

func TestHopelessSetUp(t *testing.T) {
	base := "ANTHROPIC_BASE_URL=" + offLimits(t)
	for _, c := range []struct {
		spec model.Spec
		env  []string
		want string
	}{
		{claude, []string{base}, "set ANTHROPIC_API_KEY"},
		{claude, []string{"ANTHROPIC_BASE_URL=no-scheme", "ANTHROPIC_API_KEY=dummy"}, "must start with https://"},
		{bedrock, []string{"ANTHROPIC_BEDROCK_BASE_URL=" + offLimits(t), noMetadata}, "needs AWS credentials"},
		{bedrock, []string{"ANTHROPIC_BEDROCK_BASE_URL=" + offLimits(t), noMetadata, "AWS_PROFILE=absent"}, "absent"},
	} {
		_, err := complete(t, c.spec, c.env)
		if f, ok := errors.AsType[*event.Failure](err); !ok || f.Retriable || !strings.Contains(f.Message, c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
