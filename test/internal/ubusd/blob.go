package ubusd

import (
	"encoding/binary"
	"slices"
)

// A Blob is one or more attributes in libubox's encoding.
type Blob []byte

func attribute(id byte, payload ...Blob) Blob {
	body := slices.Concat(payload...)
	return aligned(append(binary.BigEndian.AppendUint32(nil, uint32(id)<<24|uint32(4+len(body))), body...))
}

func aligned(b Blob) Blob { return append(b, make(Blob, -len(b)&3)...) }

func named(kind byte, name string, value ...Blob) Blob {
	return attribute(0x80|kind, aligned(append(binary.BigEndian.AppendUint16(nil, uint16(len(name))), name+"\x00"...)), slices.Concat(value...))
}

func word(n int32) Blob { return binary.BigEndian.AppendUint32(nil, uint32(n)) }

// Array encodes a list of items without names.
func Array(name string, items ...Blob) Blob { return named(1, name, items...) }

// Table encodes an object.
func Table(name string, items ...Blob) Blob { return named(2, name, items...) }

// Text encodes a string.
func Text(name, text string) Blob { return named(3, name, Blob(text+"\x00")) }

// Int encodes a 32-bit number.
func Int(name string, n int32) Blob { return named(5, name, word(n)) }

// True encodes a boolean that is set.
func True(name string) Blob { return named(7, name, Blob{1}) }
