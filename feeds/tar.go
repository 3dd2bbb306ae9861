package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
)

type member struct {
	name string
	mode int64
	data []byte
}

// tarred ignores errors, as gzipped does: it writes to memory, under names of our own.
func tarred(ended bool, members ...member) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, m := range members {
		_ = w.WriteHeader(&tar.Header{
			Name:    m.name,
			Mode:    m.mode,
			Size:    int64(len(m.data)),
			ModTime: epoch,
			Format:  tar.FormatUSTAR,
		})
		_, _ = w.Write(m.data)
	}
	_ = w.Flush()
	if ended {
		_ = w.Close()
	}
	return b.Bytes()
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestCompression)
	_, _ = w.Write(data)
	_ = w.Close()
	return b.Bytes()
}
