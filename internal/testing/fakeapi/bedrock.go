package fakeapi

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// The only key pair whose signatures a Server accepts.
const (
	AWSKeyID  = "APITESTDUMMYKEYID"
	AWSSecret = "apitest-dummy-secret"
)

var bedrockPath = regexp.MustCompile(`/model/(.+)/invoke(-with-response-stream)?$`)

// bedrockAPI is Anthropic's protocol in Amazon's envelope.
type bedrockAPI struct{ anthropicAPI }

func (api bedrockAPI) parse(path string, body []byte) (conversation, error) {
	c, err := api.anthropicAPI.parse(path, body)
	hasAnthropicsOwn := c.model != "" || c.stream
	m := bedrockPath.FindStringSubmatch(path)
	c.model = m[1]
	c.stream = m[2] != ""
	if err != nil {
		return c, err
	}
	var envelope struct {
		Version string `json:"anthropic_version"`
	}
	if err := json.Unmarshal(body, &envelope); err != nil {
		return c, err
	}
	if hasAnthropicsOwn || envelope.Version != "bedrock-2023-05-31" {
		return c, errors.New("the body must have anthropic_version, and neither model nor stream")
	}
	return c, nil
}

func (bedrockAPI) refusal(e Error) string { return fmt.Sprintf(`{"message":%s}`, quote(e.Message)) }

var bedrockErrors = map[int]string{
	400: "ValidationException", 401: "UnrecognizedClientException", 403: "AccessDeniedException",
	404: "ResourceNotFoundException", 429: "ThrottlingException", 503: "ServiceUnavailableException",
}

// chunk is the frame in Amazon's binary event stream.
func (f frame) chunk() string {
	var headers eventstream.Headers
	headers.Set(":message-type", eventstream.StringValue("event"))
	headers.Set(":event-type", eventstream.StringValue("chunk"))
	headers.Set(":content-type", eventstream.StringValue("application/json"))
	payload := fmt.Appendf(nil, `{"bytes":%q}`, base64.StdEncoding.EncodeToString([]byte(f.data)))
	var out bytes.Buffer
	_ = eventstream.NewEncoder().Encode(&out, eventstream.Message{Headers: headers, Payload: payload}) // a buffer takes all
	return out.String()
}

var sigV4 = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=` + AWSKeyID + `/\d+/([\w-]+)/bedrock/aws4_request, ?` +
	`SignedHeaders=([^,]+), ?(Signature=\w+)$`)

// signed checks a request's signature by making it again.
func signed(r *http.Request, body []byte) bool {
	m := sigV4.FindStringSubmatch(r.Header.Get("Authorization"))
	at, err := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	if m == nil || err != nil {
		return false
	}
	again := r.Clone(r.Context())
	again.Header = http.Header{}
	again.ContentLength = 0
	for name := range strings.SplitSeq(m[2], ";") {
		if name == "content-length" {
			again.ContentLength = r.ContentLength
		} else if name != "host" {
			again.Header[http.CanonicalHeaderKey(name)] = r.Header.Values(name)
		}
	}
	sum := sha256.Sum256(body)
	keys := aws.Credentials{AccessKeyID: AWSKeyID, SecretAccessKey: AWSSecret}
	err = v4.NewSigner().SignHTTP(r.Context(), keys, again, hex.EncodeToString(sum[:]), "bedrock", m[1], at)
	return err == nil && strings.HasSuffix(again.Header.Get("Authorization"), m[3])
}
