package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

// s3Bucket is a Bucket under a prefix of an S3 bucket.
type s3Bucket struct{ blobs *blob.Bucket }

func openS3(ctx context.Context, u *url.URL) (Bucket, error) {
	prefix := strings.Trim(u.Path, "/")
	if prefix != "" {
		if err := checkKey(prefix); err != nil {
			return nil, err
		}
		prefix += "/"
	}
	var opener s3blob.URLOpener
	configured, err := opener.OpenBucketURL(ctx, u)
	if err != nil {
		return nil, err
	}
	defer configured.Close()
	var client *s3.Client
	configured.As(&client)
	if client.Options().Region == "" {
		return nil, errors.New("it has no region; add ?region=NAME to the URL, or set AWS_REGION")
	}
	client = s3.New(client.Options(), func(o *s3.Options) {
		// A hidden retry of a put would take its own object for someone else's.
		o.Retryer = aws.NopRetryer{}
		o.RetryMaxAttempts = 0
		o.Logger = logging.Nop{}
	})
	blobs, err := s3blob.OpenBucket(ctx, client, u.Host, &opener.Options)
	if err != nil {
		return nil, err
	}
	return s3Bucket{blob.PrefixedBucket(blobs, prefix)}, nil
}

// errPastEnd means that an object has no bytes at an offset.
var errPastEnd = errors.New("past the end")

// s3Fault sorts the service's answers. What it leaves unmarked may be an outage.
func s3Fault(key string, err error) error {
	var response interface{ HTTPStatusCode() int }
	if !errors.As(err, &response) {
		return err
	}
	code := ""
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
	}
	status := response.HTTPStatusCode()
	switch {
	case code == "NoSuchBucket":
		return errors.New("the bucket does not exist; create it, or correct its name")
	case status == http.StatusNotFound && (code == "NoSuchKey" || code == "NotFound"):
		return fmt.Errorf("%s is %w", key, ErrNotFound)
	case status == http.StatusPreconditionFailed:
		return fmt.Errorf("%s is %w", key, ErrExists)
	case status == http.StatusRequestedRangeNotSatisfiable:
		return errPastEnd
	case code == "RequestTimeout" || code == "ExpiredToken" || code == "NoSuchUpload":
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return permanent{fmt.Errorf("the credentials were refused (%s); "+
			"check the AWS variables, and that they may get, put, list and delete in the bucket", code)}
	case status == http.StatusBadRequest || status == http.StatusMovedPermanently || status == http.StatusNotImplemented:
		return permanent{fmt.Errorf("the request was refused; check the URL's region and endpoint: %w", err)}
	}
	return err
}

func (b s3Bucket) Create(ctx context.Context, key string, content Content) error {
	if err := checkKey(key); err != nil {
		return err
	}
	src, err := content.source()
	if err != nil {
		return err
	}
	defer src.Close()
	err = s3Fault(key, b.blobs.Upload(ctx, key, src, &blob.WriterOptions{ContentType: "application/octet-stream", IfNotExist: true}))
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf("nothing takes writes at this address (HTTP 404 for %s); check the URL's endpoint", key)
	}
	return err
}

func (b s3Bucket) Read(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	return b.read(ctx, key, offset, -1)
}

func (b s3Bucket) read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	r, err := b.blobs.NewRangeReader(ctx, key, offset, length, nil)
	err = s3Fault(key, err)
	if errors.Is(err, errPastEnd) {
		return http.NoBody, nil
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Has reads a byte, because the answer to a HEAD does not tell a missing
// object from a missing bucket.
func (b s3Bucket) Has(ctx context.Context, key string) (bool, error) {
	r, err := b.read(ctx, key, 0, 1)
	if err != nil {
		return false, unlessNotFound(err)
	}
	defer r.Close()
	_, err = io.Copy(io.Discard, r)
	return err == nil, err
}

func (b s3Bucket) List(ctx context.Context, folder string) ([]string, error) {
	if err := checkKey(folder); err != nil {
		return nil, err
	}
	var names []string
	list := b.blobs.List(&blob.ListOptions{Prefix: folder + "/", Delimiter: "/"})
	for {
		object, err := list.Next(ctx)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
			slices.Sort(names)
			return names, nil
		}
		if err != nil {
			return nil, s3Fault(folder, err)
		}
		if name := strings.TrimPrefix(object.Key, folder+"/"); name != "" {
			names = append(names, name)
		}
	}
}

func (b s3Bucket) Delete(ctx context.Context, key string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	return unlessNotFound(s3Fault(key, b.blobs.Delete(ctx, key)))
}
