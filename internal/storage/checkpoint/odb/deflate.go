package odb

import (
	"compress/zlib"
	"io"
	"math"
	"sync"
)

// sampleSize is how much of an object decides whether it is compressed.
const sampleSize = 64 << 10

var compressing, storing = deflaters(zlib.BestSpeed), deflaters(zlib.NoCompression)

func deflaters(level int) *sync.Pool {
	return &sync.Pool{New: func() any {
		z, _ := zlib.NewWriterLevel(nil, level) // fails only for an unknown level
		return z
	}}
}

// deflate writes head and then rest, which may be nil, as one zlib stream.
func deflate(w io.Writer, head []byte, rest io.Reader) error {
	pool := storing
	if compressible(head[:min(len(head), sampleSize)]) {
		pool = compressing
	}
	z := pool.Get().(*zlib.Writer)
	defer pool.Put(z)
	z.Reset(w)
	if _, err := z.Write(head); err != nil {
		return err
	}
	if rest != nil {
		if _, err := io.Copy(z, rest); err != nil {
			return err
		}
	}
	return z.Close()
}

// compressible spares the work for commits and other tiny objects, and for
// archives, images and the like, whose bytes are spread evenly.
func compressible(sample []byte) bool {
	if len(sample) < 512 {
		return false
	}
	var counts [256]int
	for _, b := range sample {
		counts[b]++
	}
	bits := 0.0
	for _, n := range counts {
		if n > 0 {
			share := float64(n) / float64(len(sample))
			bits -= share * math.Log2(share)
		}
	}
	return bits < 7.8
}
