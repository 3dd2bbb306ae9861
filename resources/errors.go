package resources

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Why a write can be refused, besides Invalid.
var (
	ErrNotFound     = errors.New("no such section")
	ErrExists       = errors.New("it exists already")
	ErrUnmanaged    = errors.New("the section is anonymous, so its id can come to mean another section; adopt it first")
	ErrNeedsRaw     = errors.New("changing extra, or what runs as root, takes the scopes of a raw write")
	ErrPrecondition = errors.New("the resource does not meet the request's condition; read it again")
)

// A Code classifies a FieldError.
type Code string

// The codes.
const (
	Required      Code = "required"
	InvalidType   Code = "invalid_type"
	InvalidFormat Code = "invalid_format"
	OutOfRange    Code = "out_of_range"
	NotInEnum     Code = "not_in_enum"
	Conflict      Code = "conflict"
	ReadOnly      Code = "read_only"
	UnknownField  Code = "unknown_field"
)

// A FieldError is one fault in a body. Its message never quotes a secret.
type FieldError struct {
	// Field is a path such as "match.src_zone" or "dns[0]"; "" is the whole body.
	Field   string `json:"field"`
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// Invalid is every fault in a body.
type Invalid []FieldError

// These keep the answer to a huge bad body smaller than the body.
const (
	maxFaults    = 200
	maxFieldPath = 300
)

// Add records a fault, once for each field and code.
func (faults *Invalid) Add(field string, code Code, format string, args ...any) {
	if len(*faults) < maxFaults && !faults.has(field, code) {
		*faults = append(*faults, FieldError{field[:min(len(field), maxFieldPath)], code, fmt.Sprintf(format, args...)})
	}
}

func (faults Invalid) has(field string, code Code) bool {
	return slices.ContainsFunc(faults, func(e FieldError) bool { return e.Field == field && e.Code == code })
}

// Err returns faults as an error, or nil if there are none.
func (faults Invalid) Err() error {
	if len(faults) == 0 {
		return nil
	}
	return faults
}

func (faults Invalid) Error() string {
	const shown = 5
	var parts []string
	for _, e := range faults[:min(shown, len(faults))] {
		parts = append(parts, strings.TrimSpace(e.Field+" "+e.Message))
	}
	if len(faults) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(faults)-shown))
	}
	return strings.Join(parts, "; ")
}
