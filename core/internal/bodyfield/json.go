package bodyfield

import (
	"encoding/json"
	"strings"
)

func looksLikeJSON(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n\ufeff")
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
}

// mayLabelJSON lists the types for which no binding picks another parser. That
// of XML would skip the JSON, and find a document inside one of its strings.
func mayLabelJSON(mediaType string) bool {
	switch mediaType {
	case "", "application/json", "text/json", "text/plain", "application/octet-stream":
		return true
	}
	return strings.HasSuffix(mediaType, "+json") && !strings.Contains(mediaType, "/xml") // some match by prefix
}

// json takes exactly one object, and looks only at its own members.
func (s *search) json(text string) bool {
	decoder := json.NewDecoder(strings.NewReader(text))
	if open, _ := decoder.Token(); open != json.Delim('{') || !json.Valid([]byte(text)) {
		return false
	}
	for decoder.More() {
		key, _ := decoder.Token() // the text is valid
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return false
		}
		// EqualFold is encoding/json's own rule, under which ſ is an s.
		if name, _ := key.(string); !strings.EqualFold(name, s.name) {
			s.respelled = s.respelled || resembles(name, s.name)
		} else if !s.addJSON(value) {
			return false
		}
	}
	return true
}

// addJSON takes a string, null, or digits that even a float64 holds exactly.
// Other numbers have many spellings.
func (s *search) addJSON(value json.RawMessage) bool {
	const exactDigits = 15
	text := string(value)
	if len(text) > exactDigits || strings.Trim(text, "0123456789") != "" {
		if text = ""; json.Unmarshal(value, &text) != nil {
			return false
		}
	}
	s.values = append(s.values, text)
	return true
}
