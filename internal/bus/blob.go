package bus

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"strconv"
)

// An attribute is a word, a payload, and padding to a multiple of four. The word is
// a "named" bit, seven of id, and 24 of length. A named payload begins with its
// name's length, the name and a NUL, padded likewise; its id is then its type.
type attribute struct {
	id      byte
	name    string
	payload []byte
}

const (
	wordSize   = 4
	namedBit   = 0x80
	lengthMask = 1<<24 - 1
	maxDepth   = 32
)

// Types of named attributes.
const (
	valueArray = iota + 1
	valueTable
	valueString
	valueInt64
	valueInt32
	valueInt16
	valueBool
	valueDouble
)

var errMalformed = errors.New("the answer is malformed")

func padded(n int) int { return (n + 3) &^ 3 }

func pad(b []byte) []byte { return append(b, make([]byte, padded(len(b))-len(b))...) }

func appendAttribute(b []byte, id byte, payload []byte) []byte {
	return pad(append(binary.BigEndian.AppendUint32(b, uint32(id)<<24|uint32(wordSize+len(payload))), payload...))
}

func split(b []byte) (all []attribute, err error) {
	for len(b) >= wordSize {
		size := int(binary.BigEndian.Uint32(b) & lengthMask)
		if size < wordSize || size > len(b) {
			return nil, errMalformed
		}
		a := attribute{id: b[0] &^ namedBit, payload: b[wordSize:size]}
		if b[0]&namedBit != 0 {
			if len(a.payload) < 2 {
				return nil, errMalformed
			}
			end := 2 + int(binary.BigEndian.Uint16(a.payload))
			if padded(end+1) > len(a.payload) {
				return nil, errMalformed
			}
			a.name, a.payload = string(a.payload[2:end]), a.payload[padded(end+1):]
		}
		all = append(all, a)
		b = b[min(padded(size), len(b)):]
	}
	return all, nil
}

// appendJSON renders a value as "ubus call" prints it: integers are signed.
func appendJSON(b []byte, kind byte, value []byte, depth int) ([]byte, error) {
	switch is := func(k byte, size int) bool { return kind == k && len(value) == size }; {
	case kind == valueArray || kind == valueTable:
		return appendContainer(b, kind == valueTable, value, depth+1)
	case kind == valueString:
		return appendQuoted(b, string(bytes.TrimSuffix(value, []byte{0}))), nil
	case is(valueInt64, 8):
		return strconv.AppendInt(b, int64(binary.BigEndian.Uint64(value)), 10), nil
	case is(valueInt32, 4):
		return strconv.AppendInt(b, int64(int32(binary.BigEndian.Uint32(value))), 10), nil
	case is(valueInt16, 2):
		return strconv.AppendInt(b, int64(int16(binary.BigEndian.Uint16(value))), 10), nil
	case is(valueBool, 1):
		return strconv.AppendBool(b, value[0] != 0), nil
	case is(valueDouble, 8):
		if number, err := json.Marshal(math.Float64frombits(binary.BigEndian.Uint64(value))); err == nil {
			return append(b, number...), nil
		}
	}
	return append(b, "null"...), nil
}

func appendContainer(b []byte, table bool, value []byte, depth int) ([]byte, error) {
	members, err := split(value)
	if err != nil || depth > maxDepth {
		return nil, errMalformed
	}
	brackets := "[]"
	if table {
		brackets = "{}"
	}
	b = append(b, brackets[0])
	for i, m := range members {
		if i > 0 {
			b = append(b, ',')
		}
		if table {
			b = append(appendQuoted(b, m.name), ':')
		}
		if b, err = appendJSON(b, m.id, m.payload, depth); err != nil {
			return nil, err
		}
	}
	return append(b, brackets[1]), nil
}

func appendQuoted(b []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(b, quoted...)
}
