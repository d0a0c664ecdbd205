package weir

import (
	"encoding/json"
	"fmt"
)

// MarshalText writes r as [Rate.String] does, and the zero Rate as empty text.
// It fails for a rate that [New] would reject, which could not be read back.
func (r Rate) MarshalText() ([]byte, error) {
	if r == (Rate{}) {
		return []byte{}, nil
	}
	if err := r.check(); err != nil {
		return nil, fmt.Errorf("weir: %w", err)
	}
	return []byte(r.String()), nil
}

// UnmarshalText reads what [ParseRate] does, and empty text as the zero Rate.
// After an error r is unchanged.
func (r *Rate) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*r = Rate{}
		return nil
	}
	rate, err := ParseRate(string(text))
	if err == nil {
		*r = rate
	}
	return err
}

// UnmarshalJSON reads a string as [Rate.UnmarshalText] does. It leaves r alone
// for null and for {}, which earlier releases wrote for any Rate.
func (r *Rate) UnmarshalJSON(data []byte) error {
	var members map[string]json.RawMessage
	if json.Unmarshal(data, &members) == nil && len(members) == 0 {
		return nil
	}
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return fmt.Errorf(`weir: a rate is a string such as "5/min": %w`, err)
	}
	return r.UnmarshalText([]byte(text))
}
