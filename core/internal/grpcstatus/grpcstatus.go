// Package grpcstatus finds how a call ended under the protocols that answer 200 whatever
// happens: gRPC, gRPC-Web and Connect's streams.
package grpcstatus

import (
	"io"
	"net/http"
	"strconv"
	"strings"
)

// codes are gRPC's, by number, with Connect's names and the statuses of google.rpc.Code.
var codes = [...]struct {
	name   string
	status int
}{
	{"ok", 200}, {"canceled", 499}, {"unknown", 500}, {"invalid_argument", 400}, {"deadline_exceeded", 504},
	{"not_found", 404}, {"already_exists", 409}, {"permission_denied", 403}, {"resource_exhausted", 429},
	{"failed_precondition", 400}, {"aborted", 409}, {"out_of_range", 400}, {"unimplemented", 501},
	{"internal", 500}, {"unavailable", 503}, {"data_loss", 500}, {"unauthenticated", 401},
}

// The media types, each of which may go on with more.
const (
	grpc    = "application/grpc"
	web     = "application/grpc-web"
	webText = "application/grpc-web-text"
	connect = "application/connect+"
)

func hasType(h http.Header, prefixes ...string) bool {
	for _, line := range h["Content-Type"] {
		for _, prefix := range prefixes {
			if len(line) >= len(prefix) && strings.EqualFold(line[:len(prefix)], prefix) {
				return true
			}
		}
	}
	return false
}

// A Call is a request under one of the protocols. The nil Call is any other request.
type Call struct {
	response http.Header
	framed   bool // its status may be in the body
	body     frames
}

// Of returns the Call of a request with those headers, whose response has the others.
func Of(request, response http.Header) *Call {
	if !hasType(request, grpc, connect) {
		return nil
	}
	return &Call{response: response, framed: hasType(request, web, connect), body: frames{response: response}}
}

// Watcher returns the writer for a copy of the response's body, or nil if none is needed.
func (c *Call) Watcher() io.Writer {
	if c == nil || !c.framed {
		return nil
	}
	return &c.body
}

// Status returns the HTTP status that matches the end of a call which was answered
// with sent, or 0 if that is unknown. The handler must have returned.
func (c *Call) Status(sent int) int {
	if c == nil || sent != http.StatusOK {
		return sent
	}
	for name, values := range c.response {
		if len(values) > 0 && strings.EqualFold(strings.TrimPrefix(name, http.TrailerPrefix), "Grpc-Status") {
			return ofNumber(values[0])
		}
	}
	if !hasType(c.response, grpc, connect) {
		return sent // the client chose the request's type, and the handler took no notice
	}
	return c.body.status()
}

func ofNumber(text string) int {
	code, err := strconv.ParseUint(strings.TrimSpace(text), 10, 32)
	switch {
	case err != nil:
		return 0
	case code >= uint64(len(codes)):
		return http.StatusInternalServerError
	}
	return codes[code].status
}
