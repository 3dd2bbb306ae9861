package bus

import (
	"encoding/binary"
	"slices"
)

// A Value is an argument of a call, encoded with its name. The items of an array have no names.
type Value []byte

// String makes a string.
func String(name, text string) Value { return named(valueString, name, []byte(text+"\x00")) }

// Int makes a 32-bit integer.
func Int(name string, n int32) Value {
	return named(valueInt32, name, binary.BigEndian.AppendUint32(nil, uint32(n)))
}

// True makes a boolean that is set.
func True(name string) Value { return named(valueBool, name, []byte{1}) }

// Array makes a list.
func Array(name string, items ...Value) Value {
	return named(valueArray, name, slices.Concat(items...))
}

// Table makes an object.
func Table(name string, members ...Value) Value {
	return named(valueTable, name, slices.Concat(members...))
}

func named(kind byte, name string, value []byte) Value {
	payload := pad(append(binary.BigEndian.AppendUint16(nil, uint16(len(name))), name+"\x00"...))
	return appendAttribute(nil, namedBit|kind, append(payload, value...))
}
