package bucket

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
)

// Content is what an object is made from. Create fails if the bytes do not
// match Sum, so a file that changes meanwhile cannot spoil the store.
type Content struct {
	Size int64
	Sum  string // SHA-256, in hex
	// Open is called once for each attempt.
	Open func() (io.ReadCloser, error)
}

// Bytes is content that is in memory.
func Bytes(data []byte) Content {
	sum := sha256.Sum256(data)
	return Content{
		Size: int64(len(data)),
		Sum:  hex.EncodeToString(sum[:]),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
}

// Measure reads content once, for its size and sum.
func Measure(open func() (io.ReadCloser, error)) (Content, error) {
	r, err := open()
	if err != nil {
		return Content{}, err
	}
	defer r.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, r)
	return Content{Size: size, Sum: hex.EncodeToString(sum.Sum(nil)), Open: open}, err
}

// ErrChanged means that content did not match its sum.
var ErrChanged = errors.New("it changed while it was being sent; try again")

// source reads content, and keeps its faults apart from the store's.
type source struct {
	io.ReadCloser
	sum  hash.Hash
	want string
}

func (c Content) source() (*source, error) {
	r, err := c.Open()
	if err != nil {
		return nil, permanent{err}
	}
	return &source{ReadCloser: r, sum: sha256.New(), want: c.Sum}, nil
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	s.sum.Write(p[:n])
	switch {
	case err == nil:
		return n, nil
	case !errors.Is(err, io.EOF):
		return 0, permanent{err}
	case hex.EncodeToString(s.sum.Sum(nil)) != s.want:
		return 0, permanent{ErrChanged}
	}
	return n, io.EOF
}

// Fetch copies an object to w, and gives ErrDamaged if it does not match sum.
func Fetch(ctx context.Context, b Bucket, key, sum string, w io.Writer) error {
	r, err := b.Read(ctx, key, 0)
	if err != nil {
		return err
	}
	defer r.Close()
	found := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, found), r); err != nil {
		return err
	}
	if hex.EncodeToString(found.Sum(nil)) != sum {
		return fmt.Errorf("%s is %w", key, ErrDamaged)
	}
	return nil
}

// Put creates a small object that carries its own sum, for Get to check.
func Put(ctx context.Context, b Bucket, key string, data []byte) error {
	return b.Create(ctx, key, Bytes(append(sumLine(data), data...)))
}

// Get returns what Put stored, or ErrDamaged.
func Get(ctx context.Context, b Bucket, key string) ([]byte, error) {
	stored, err := readAll(ctx, b, key)
	if err != nil {
		return nil, err
	}
	_, data, _ := bytes.Cut(stored, []byte("\n"))
	if !bytes.HasPrefix(stored, sumLine(data)) {
		return nil, fmt.Errorf("%s is %w", key, ErrDamaged)
	}
	return data, nil
}

func sumLine(data []byte) []byte { return fmt.Appendf(nil, "%x\n", sha256.Sum256(data)) }

func readAll(ctx context.Context, b Bucket, key string) ([]byte, error) {
	r, err := b.Read(ctx, key, 0)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}
