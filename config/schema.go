package weirconfig

import _ "embed" // for the schema

//go:embed weir.schema.json
var schema string

// Schema returns the JSON Schema of both forms of file, for editors.
func Schema() []byte { return []byte(schema) }
