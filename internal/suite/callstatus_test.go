package suite

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"testing"
)

func frame(flags byte, content string) string {
	return string(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(content)))) + content
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func TestCountOnlySeesTheStatusBehindA200(t *testing.T) {
	const grpc, web, text, connect = "application/grpc", "application/grpc-web+proto", "application/grpc-web-text", "application/connect+json"
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	message := frame(0, frame(0x80, "grpc-status: 0\r\n")) // only looks like the end
	for name, c := range map[string]struct {
		contentType, body, trailer, code string
		counts                           bool
	}{
		"a failure in a trailer":   {grpc, message, http.TrailerPrefix + "Grpc-Status", "16", true},
		"a success in a trailer":   {grpc, message, http.TrailerPrefix + "grpc-status", "0", false},
		"another failure":          {web, "", "Grpc-Status", "5", false},
		"no status":                {grpc, message, "", "", true},
		"a failure in a frame":     {web, message + frame(0x80, "grpc-message: no\r\ngrpc-status:16\r\n"), "", "", true},
		"a success in a frame":     {web, frame(0, "") + message + frame(0x80, "Grpc-Status: 0\r\n"), "", "", false},
		"a compressed success":     {web, message + frame(0x81, gzipped("grpc-status: 0")), "", "", false},
		"a frame cut short":        {web, frame(0x80, "grpc-status: 016")[:19], "", "", true},
		"a success as text":        {text, encode(message) + encode(frame(0x80, "grpc-status: 0\r\n")), "", "", false},
		"a failure as text":        {text, encode(message) + encode(frame(0x80, "grpc-status: 16\r\n")), "", "", true},
		"Connect's success":        {connect, message + frame(2, "{}"), "", "", false},
		"Connect's failure":        {connect, frame(2, `{"error":{"code":"unauthenticated"}}`), "", "", true},
		"Connect's other failures": {connect, frame(2, `{"error":{"code":"not_found"}}`), "", "", false},
	} {
		ruleFor(t, onNetHTTP, name, func(a *app) {
			a.handle("/", func(call *call) error {
				call.w.Header().Set("Content-Type", c.contentType)
				for i := range len(c.body) {
					_, _ = call.w.Write([]byte(c.body[i : i+1]))
				}
				if c.trailer != "" {
					call.w.Header().Set(c.trailer, c.code)
				}
				return nil
			}, a.limit(a.perMinute(1, failures)))
			a.expect(map[bool]string{true: "200 429", false: "200 200"}[c.counts], "/", header("Content-Type", c.contentType))
		})
	}
	rule(t, "a request's type alone changes nothing", func(a *app) {
		a.handle("/", answer, a.limit(a.perMinute(1, failures)))
		a.expect("200 200", "/?200", header("Content-Type", web))
		a.expect("401 429", "/?401", header("Content-Type", web))
	})
}
