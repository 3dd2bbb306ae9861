package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
)

const outputsKey = "outputs.json"

// An Output is stored as its value, or if it is sensitive as {"$sensitive": value}.
type Output struct {
	Value     json.RawMessage
	Sensitive bool
}

// MarshalJSON implements json.Marshaler.
func (o Output) MarshalJSON() ([]byte, error) {
	if o.Sensitive {
		return json.Marshal(map[string]json.RawMessage{"$sensitive": o.Value})
	}
	return o.Value, nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (o *Output) UnmarshalJSON(data []byte) error {
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return err
	}
	*o = Output{Value: compact.Bytes()}
	var members map[string]json.RawMessage
	if json.Unmarshal(o.Value, &members) == nil && len(members) == 1 && members["$sensitive"] != nil {
		*o = Output{members["$sensitive"], true}
	}
	return nil
}

// Outputs returns them by name.
func (s *State) Outputs(ctx context.Context) (map[string]Output, error) {
	all, _, err := get[map[string]Output](ctx, s, outputsKey)
	if all == nil || *all == nil {
		return map[string]Output{}, err
	}
	return *all, nil
}

// MergeOutputs sets some outputs, removes those that are nil, and leaves the rest.
func (s *State) MergeOutputs(ctx context.Context, t *Txn, changes map[string]*Output) (err error) {
	if len(changes) == 0 {
		return nil
	}
	hold, err := s.Lock(ctx, t, []string{outputsAddr})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, hold.Release()) }()
	all, err := s.Outputs(ctx)
	if err != nil {
		return err
	}
	for name, o := range changes {
		if o == nil {
			delete(all, name)
		} else {
			all[name] = *o
		}
	}
	_, err = put(ctx, s, outputsKey, all)
	return err
}
