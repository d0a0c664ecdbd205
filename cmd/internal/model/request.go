package model

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Read takes r's body into the payer's share of bodies, and learns the call's settings from
// it. It refuses a request that the model's server might read differently, or whose cost
// would never be reported. Call [Call.Close] afterwards, whatever the result.
func (c *Call) Read(r *http.Request, bodies *Bodies, payer string) *Refusal {
	for _, encoding := range r.Header["Content-Encoding"] {
		if !strings.EqualFold(encoding, "identity") {
			return badRequest("The request's body must not be compressed.")
		}
	}
	if refusal := c.dialect.checkMasks(r); refusal != nil {
		return refusal
	}
	body, refusal := bodies.read(r, payer)
	if refusal != nil {
		return refusal
	}
	if refusal = c.parse(body.data); refusal != nil {
		body.release()
		return refusal
	}
	c.body, r.Body = body, io.NopCloser(&preview{body: body})
	r.Header.Set("Content-Type", "application/json") // under another, the server might read a form
	return nil
}

func (d *dialect) checkMasks(r *http.Request) *Refusal {
	if d.masks == nil {
		return nil
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return badRequest("The query cannot be read.")
	}
	for _, settings := range []map[string][]string{query, r.Header} {
		for name, values := range settings {
			if slices.ContainsFunc(values, func(value string) bool { return d.masks.MatchString(strings.ToLower(name + "=" + value)) }) {
				return badRequest(fmt.Sprintf("Leave out %q, since the cost would never be reported.", name))
			}
		}
	}
	return nil
}

// Close gives back the body's memory, if sending it has not.
func (c *Call) Close() {
	if c.body != nil {
		c.body.release()
	}
}

// A patch replaces some bytes of a body.
type patch struct {
	from, to int64
	text     string
}

// A requestReader walks a request's body.
type requestReader struct {
	scanner
	call      *Call
	modelIsIn bool   // the path
	askUsage  *patch // nil once the request is seen to ask for it
}

func (c *Call) parse(body []byte) *Refusal {
	r := requestReader{call: c, modelIsIn: c.Model != ""}
	r.Reset(bytes.NewBuffer(body), lenient...) // the decoder reads a Buffer in place
	if r.kind() == '{' {
		r.step()
		r.askUsage = &patch{r.InputOffset(), r.InputOffset(), `"stream_options":{"include_usage":true},`}
		r.settings(c.dialect.request)
	} else {
		r.err = errors.ErrUnsupported
	}
	if refusal, ok := errors.AsType[*Refusal](r.err); ok {
		return refusal
	}
	if r.err != nil || r.kind() != 0 || !errors.Is(r.err, io.EOF) {
		return badRequest("The request's body must be one JSON object, in UTF-8.")
	}
	if c.Streams && c.dialect.usageIsOptional {
		c.askUsage = r.askUsage
	}
	return nil
}

// settings reads the members of an object that has some.
func (r *requestReader) settings(parent *field) {
	var seen []*field
	for r.more() {
		name := string(r.word())
		f := parent.below[name]
		if f == nil {
			for known := range parent.below {
				if strings.EqualFold(name, known) {
					r.refuse("The field %q must be spelled so.", known)
				}
			}
			r.call.text += r.input("", name, 0)
			continue
		}
		if slices.Contains(seen, f) {
			r.refuse("The field %q is given twice.", name)
		}
		seen = append(seen, f)
		r.setting(f, name)
	}
}

func (r *requestReader) setting(f *field, name string) {
	c, kind := r.call, r.kind()
	switch isFlag := kind == 't' || kind == 'f'; {
	case kind == 'n':
		if r.step(); f.role == streamOptions {
			r.replace("null", `{"include_usage":true}`)
		} else if f.role == usageFlag {
			r.replace("null", "true")
		}
	case f.below != nil && kind == '{':
		r.object(f)
	case f.role == modelName && kind == '"':
		if model := r.word(); len(model) > maxName {
			r.refuse("The field %q is too long.", name)
		} else if !r.modelIsIn {
			c.Model = string(model)
		}
	case f.role == outputLimit && kind == '0':
		limit, _ := r.count()
		c.maxOutput = max(c.maxOutput, limit)
	case f.role == backgroundFlag && kind == 't':
		r.refuse("The field %q cannot be used here, since the cost would never be reported.", name)
	case isFlag && f.role&(streamFlag|usageFlag|backgroundFlag) != 0:
		r.flag(f.role, kind)
	default: // some servers take "true" or 1 for true
		r.refuse("The field %q has the wrong type of value.", name)
	}
}

func (r *requestReader) object(f *field) {
	if r.step(); f.role == streamOptions {
		r.askUsage = &patch{r.InputOffset(), r.InputOffset(), `"include_usage":true`}
		if r.kind() != '}' {
			r.askUsage.text += ","
		}
	}
	r.settings(f)
}

func (r *requestReader) flag(which role, value jsontext.Kind) {
	switch r.step(); {
	case which == streamFlag && r.call.dialect.streamsByPath():
	case which == streamFlag:
		r.call.Streams = value == 't'
	case which == usageFlag && value == 't':
		r.askUsage = nil
	case which == usageFlag:
		r.replace("false", "true")
	}
}

func (d *dialect) streamsByPath() bool { return slices.Contains(d.endings, geminiStream) }

// replace has the usage asked for by putting text in the place of the token just read.
func (r *requestReader) replace(token, text string) {
	r.askUsage = &patch{r.InputOffset() - int64(len(token)), r.InputOffset(), text}
}

func (r *requestReader) refuse(format, name string) {
	r.err = cmp.Or[error](r.err, badRequest(fmt.Sprintf(format, name)))
}
