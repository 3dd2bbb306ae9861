package bus

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// Message types.
const (
	typeStatus = 1
	typeData   = 2
	typeLookup = 4
	typeInvoke = 5
)

// Attributes of a message.
const (
	attrStatus   = 1
	attrPath     = 2
	attrObjectID = 3
	attrMethod   = 4
	attrData     = 7
)

const (
	headerSize = 8
	maxMessage = 1 << 20
)

// Call invokes a method, and returns the answer as JSON.
func (c *Conn) Call(object, method string, args ...Value) (json.RawMessage, error) {
	id, err := c.lookUp(object)
	if err != nil {
		return nil, fmt.Errorf("ubus: find %s: %w", object, err)
	}
	request := appendAttribute(appendAttribute(nil, attrObjectID, id), attrMethod, []byte(method+"\x00"))
	request = appendAttribute(request, attrData, slices.Concat(args...))
	answer, err := c.exchange(typeInvoke, binary.BigEndian.Uint32(id), request, attrData)
	if err == nil {
		answer, err = appendJSON(nil, valueTable, answer, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("ubus: call %s %s: %w", object, method, err)
	}
	return answer, nil
}

func (c *Conn) lookUp(object string) (id []byte, err error) {
	if id = c.objects[object]; id != nil {
		return id, nil
	}
	request := appendAttribute(nil, attrPath, []byte(object+"\x00"))
	if id, err = c.exchange(typeLookup, 0, request, attrObjectID); err != nil {
		return nil, err
	}
	if len(id) != 4 {
		return nil, errMalformed
	}
	c.objects[object] = id
	return id, nil
}

// exchange sends a request, and returns one attribute of the data that comes before its status.
func (c *Conn) exchange(kind byte, peer uint32, attributes []byte, want byte) (found []byte, err error) {
	if c.broken != nil {
		return nil, c.broken
	}
	c.sequence++
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16([]byte{0, kind}, c.sequence), peer)
	_ = c.conn.SetDeadline(time.Now().Add(timeout))
	if _, c.broken = c.conn.Write(appendAttribute(header, 0, attributes)); c.broken != nil {
		return nil, c.broken
	}
	for {
		var payload []byte
		if header, payload, c.broken = c.receive(); c.broken != nil {
			return nil, c.broken
		}
		if binary.BigEndian.Uint16(header[2:]) != c.sequence {
			continue
		}
		parts, err := split(payload)
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			if header[1] == typeData && part.id == want {
				found = part.payload
			} else if header[1] == typeStatus && part.id == attrStatus && string(part.payload) != "\x00\x00\x00\x00" {
				return nil, statusError(part.payload)
			}
		}
		if header[1] == typeStatus {
			return found, nil
		}
	}
}

// ErrNotFound is the answer of an object that lacks what a call names.
var ErrNotFound = errors.New("not found")

func statusError(status []byte) error {
	if string(status) == "\x00\x00\x00\x04" {
		return ErrNotFound
	}
	return fmt.Errorf("status %d", status)
}

func (c *Conn) receive() (header, payload []byte, err error) {
	header = make([]byte, headerSize+wordSize)
	if _, err := io.ReadFull(c.conn, header); err != nil {
		return nil, nil, err
	}
	size := int(binary.BigEndian.Uint32(header[headerSize:]) & lengthMask)
	if size < wordSize || size > maxMessage {
		return nil, nil, errMalformed
	}
	payload = make([]byte, size-wordSize)
	_, err = io.ReadFull(c.conn, payload)
	return header, payload, err
}
