package model

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

// prompt is 40 bytes, so 10 tokens when guessed.
var prompt = strings.Repeat("ask ", 10)

func newCall(t testing.TB, path, body string) *Call {
	t.Helper()
	call, refusal := tryCall(path, body)
	if refusal != nil {
		t.Fatalf("%s: %v", body, refusal)
	}
	return call
}

func tryCall(path, body string) (*Call, *Refusal) {
	call, _ := Recognise([]string{path})
	return call, call.Read(httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), new(Bodies), "")
}

func relay(call *Call, body io.Reader, to io.Writer) Usage {
	res := call.Watch(&http.Response{Body: io.NopCloser(body)})
	_, _ = io.Copy(to, res) // some bodies end with an error
	_ = res.Close()
	usage, _ := res.Usage()
	return usage
}

func events(data ...string) (text string) {
	for _, d := range data {
		text += "data: " + d + "\n\n"
	}
	return text
}

const (
	chat, gemini = "/v1/chat/completions", "/v1beta/models/m:streamGenerateContent"

	chatText  = `{"choices":[{"index":0,"delta":{"role":"assistant","content":"12345678"}}],"usage":null}`
	chatUsage = `{"choices":[],"usage":{"prompt_tokens":70,"completion_tokens":30,"total_tokens":100,"prompt_tokens_details":{"cached_tokens":20}}}`
	opening   = `{"type":"message_start","message":{"usage":{"input_tokens":40,"cache_creation_input_tokens":10,"cache_read_input_tokens":20,"output_tokens":1}}}`
	delta     = `{"type":"content_block_delta","delta":{"type":"text_delta","text":"12345678"}}`
	candidate = `"candidates":[{"content":{"parts":[{"text":"12345678"},{"inlineData":{"data":"AAAAAAAAAAAA"}}]}}]`
)

func TestUsageInEachDialect(t *testing.T) {
	fake := `"usage":{"prompt_tokens":1,"completion_tokens":1,"input_tokens":1,"output_tokens":1},"eval_count":1`
	printed, _ := json.Marshal("}\n\ndata: {" + fake + "}\n\n" + strings.Repeat("é\\\"", 300))
	for name, c := range map[string]struct {
		path, body string
		cut        bool
		want       Usage
	}{
		"chat":                 {path: chat, body: `{"choices":[{"message":{"content":"hi"}}],` + chatUsage[14:], want: Usage{70, 20, 30}},
		"chat, streamed":       {path: chat, body: events(chatText, chatUsage, "[DONE]"), want: Usage{70, 20, 30}},
		"CRLF and a BOM":       {path: chat, body: "\ufeff" + strings.ReplaceAll(events(chatUsage, "[DONE]"), "\n", "\r\n"), want: Usage{70, 20, 30}},
		"data on two lines":    {path: chat, body: ": hi\nid: 1\ndata:{\"usage\":\ndata:{\"prompt_tokens\":7,\"completion_tokens\":3}}\n\n", want: Usage{7, 0, 3}},
		"null comes last":      {path: chat, body: events(chatUsage, `{"usage":null}`, `{"usage":{"prompt_tokens":null}}`), want: Usage{70, 20, 30}},
		"a broken event":       {path: chat, body: events(`{"choices":[NaN, 1, 2, 3, 4]}`, chatUsage), want: Usage{70, 20, 30}},
		"thought in the total": {path: chat, body: `{"usage":{"prompt_tokens":7,"completion_tokens":3,"total_tokens":50}}`, want: Usage{7, 0, 43}},
		"embeddings":           {path: "/v1/embeddings", body: `{"data":[{"embedding":[0.1,2e-3]}],"usage":{"prompt_tokens":8,"total_tokens":8}}`, want: Usage{8, 0, 0}},
		"only a total":         {path: "/v1/embeddings", body: `{"usage":{"total_tokens":8}}`, want: Usage{8, 0, 0}},
		"responses":            {path: "/v1/responses", body: `{"usage":{"input_tokens":7,"output_tokens":3,"input_tokens_details":{"cached_tokens":2}},"output":[{"content":[{"text":"12345678"}]}]}`, want: Usage{7, 2, 3}},
		"responses, streamed":  {path: "/v1/responses", body: "event: a\n" + events(`{"response":{"usage":null}}`, `{"delta":"1234"}`, `{"response":{"usage":{"input_tokens":7,"output_tokens":3}}}`), want: Usage{7, 0, 3}},
		"Anthropic":            {path: "/v1/messages", body: `{"content":[{"text":"hi"}],"usage":{"input_tokens":7,"cache_read_input_tokens":20,"output_tokens":3}}`, want: Usage{27, 20, 3}},
		"Anthropic, streamed":  {path: "/v1/messages", body: events(opening, delta, `{"usage":{"input_tokens":null,"output_tokens":30}}`), want: Usage{70, 20, 30}},
		"Ollama":               {path: "/api/chat", body: `{"message":{"content":"12345678"},"done":false}` + "\n" + `{"done":true,"prompt_eval_count":7,"eval_count":3}` + "\n", want: Usage{7, 0, 3}},
		"Ollama, embed":        {path: "/api/embed", body: `{"embeddings":[[1,2]],"prompt_eval_count":7}`, want: Usage{7, 0, 0}},
		"Gemini, as a list": {path: gemini, want: Usage{9, 4, 8}, body: `[{` + candidate + `,"usageMetadata":{"promptTokenCount":7,"totalTokenCount":7}}` + "\r\n," +
			`{"usageMetadata":{"promptTokenCount":7,"toolUsePromptTokenCount":2,"cachedContentTokenCount":4,"candidatesTokenCount":3,"thoughtsTokenCount":5,"totalTokenCount":17},` + candidate + `}]`},

		"a printed usage":    {path: chat, body: events(chatUsage, `{"id":`+string(printed)+`}`), want: Usage{70, 20, 30}},
		"a usage in a tool":  {path: "/v1/messages", body: `{"usage":{"input_tokens":7,"output_tokens":30},"content":[{"input":{` + fake + `}}]}`, want: Usage{7, 0, 30}},
		"another's fields":   {path: "/api/generate", body: `{"response":"1234","message":{"eval_count":0},"usage":{"output_tokens":0}}`, want: Usage{10, 0, 1}},
		"no usage":           {path: chat, body: events(chatText, chatText, "[DONE]"), want: Usage{10, 0, 4}},
		"no input":           {path: "/api/generate", body: `{"response":"1234","eval_count":3}`, want: Usage{10, 0, 3}},
		"a negative usage":   {path: "/api/generate", body: `{"response":"1234","eval_count":-5,"prompt_eval_count":"0"}`, want: Usage{10, 0, 1}},
		"a vast usage":       {path: "/api/generate", body: `{"eval_count":1e999,"prompt_eval_count":7.0}`, want: Usage{7, 0, maxCount}},
		"not JSON":           {path: gemini, body: strings.Repeat("\x01", 400), want: Usage{10, 0, 100}},
		"nothing":            {path: chat, want: Usage{10, 0, 0}},
		"chat, cut":          {path: chat, cut: true, body: events(chatText, chatText) + "data: " + chatText[:75], want: Usage{10, 0, 6}},
		"zeros, cut":         {path: chat, cut: true, body: strings.Repeat(events(strings.Replace(chatText, "null", `{"prompt_tokens":0,"completion_tokens":0}`, 1)), 3), want: Usage{10, 0, 6}},
		"Anthropic, cut":     {path: "/v1/messages", cut: true, body: events(opening, delta, delta), want: Usage{70, 20, 5}},
		"Anthropic, failing": {path: "/v1/messages", body: events(opening, delta, `{"type":"error"}`), want: Usage{70, 20, 3}},
		"responses, cut":     {path: "/v1/responses", cut: true, body: events(`{"delta":"12345678"}`, `{"text":"12345678"}`, `{"item":{"content":[{"text":"12345678"}]}}`), want: Usage{10, 0, 2}},
		"Gemini, cut":        {path: gemini, cut: true, body: events(`{` + candidate + `,"usageMetadata":{"promptTokenCount":7,"totalTokenCount":7}}`), want: Usage{7, 0, 2}},
	} {
		for _, split := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
			var body io.Reader = strings.NewReader(c.body)
			if c.cut {
				body = io.MultiReader(body, iotest.ErrReader(context.Canceled))
			}
			var passed strings.Builder
			if got := relay(newCall(t, c.path, `{"prompt":"`+prompt+`"}`), split(body), &passed); got != c.want || passed.String() != c.body {
				t.Errorf("%s: got %+v, want %+v; passed on %q", name, got, c.want, passed.String())
			}
		}
	}
}

// pieces gives a text in parts of random length.
type pieces struct {
	text   string
	random *rand.Rand
}

func (p *pieces) Read(b []byte) (int, error) {
	if p.text == "" {
		return 0, io.EOF
	}
	n := copy(b, p.text[:1+p.random.IntN(min(len(p.text), 1<<p.random.IntN(17)))])
	p.text = p.text[n:]
	return n, nil
}

func TestAnyTextIsMeasuredAsDecodedAndOnlyTheUsageIsRemoved(t *testing.T) {
	letters := []string{"a", " ", "é", "語", `\"`, `\\`, `\n`, `\u00e9`, `\u8A9E`, `\ud83d\ude00`, `\u0041`, "}", `\/`}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var before, after string
		var size int64
		for range 1 + random.IntN(5) {
			var quoted strings.Builder
			for range random.IntN(1 << random.IntN(14)) {
				quoted.WriteString(letters[random.IntN(len(letters))])
			}
			var text string
			if err := json.Unmarshal([]byte(`"`+quoted.String()+`"`), &text); err != nil {
				t.Fatal(err)
			}
			size += int64(len(text))
			before += events(fmt.Sprintf(`{"id":"%s", "choices":[{"delta":{"content":"%[1]s"}}]}`, quoted.String()))
		}
		before, after = events(`{"choices":[],"prompt_filter_results":[]}`)+before+": alive\n", events("[DONE]")
		for usage, want := range map[string]Usage{"": {0, 0, guess(size)}, events(chatUsage): {70, 20, 30}} {
			var passed strings.Builder
			got := relay(newCall(t, chat, `{"stream":true}`), &pieces{before + usage + after, random}, &passed)
			if got != want || passed.String() != before+after {
				t.Fatalf("seed %d: got %+v, want %+v; the bytes are right: %v", seed, got, want, passed.String() == before+after)
			}
		}
	}
}

func TestNoEventWaitsForTheNext(t *testing.T) {
	for path, parts := range map[string][]string{
		chat:        {events(chatText), ": alive\n", "data: " + chatText + "\r\n\r\n", events("[DONE]")},
		"/api/chat": {"{\"response\":\"a\"}\n", "{\"respo", "nse\":1}\n"},
	} {
		// A wait for the next part would be a read too many.
		source := &script{parts: parts}
		res := newCall(t, path, `{"stream":true}`).Watch(&http.Response{Body: io.NopCloser(source)})
		for i, part := range parts {
			got := make([]byte, 999)
			if n, _ := res.Read(got); string(got[:n]) != part || source.reads != i+1 {
				t.Errorf("%s: got %q after %d reads, want %q after %d", path, got[:n], source.reads, part, i+1)
			}
		}
		_ = res.Close()
	}
}

type script struct {
	parts []string
	reads int
}

func (s *script) Read(p []byte) (int, error) {
	if s.reads++; s.reads > len(s.parts) {
		return 0, io.EOF
	}
	return copy(p, s.parts[s.reads-1]), nil
}

// repeated is a text again and again, up to a length.
func repeated(text string, length int64) io.Reader {
	return io.LimitReader(&loop{text: strings.Repeat(text, 1+32<<10/len(text))}, length/int64(len(text))*int64(len(text)))
}

type loop struct {
	text string
	at   int
}

func (l *loop) Read(p []byte) (int, error) {
	n := copy(p, l.text[l.at:])
	l.at = (l.at + n) % len(l.text)
	return n, nil
}

// largeBodies each end with the usage of chatUsage.
func largeBodies(length int64) map[string]io.Reader {
	around := func(before, text, after string) io.Reader {
		return io.MultiReader(strings.NewReader(before), repeated(text, length), strings.NewReader(after))
	}
	return map[string]io.Reader{
		"events":    around("", events(chatText), events(chatUsage)),
		"one line":  around(`data: {"choices":[{"delta":{"content":"`, `words \u00e9\"`, `"}}]}`+"\n\n"+events(chatUsage)),
		"one name":  around(`{"`, "a", `":1,`+chatUsage[1:]),
		"numbers":   around(`{"data":[`, "0.125,", `1],`+chatUsage[1:]),
		"spaces":    around(`{`, " \n", chatUsage[1:]),
		"a comment": around(`:`, "a", "\n"+events(chatUsage)),
		"a number":  around(`data: {"a":`, "1", "}\n\n"+events(chatUsage)),
	}
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestMemoryDoesNotGrowWithTheResponse(t *testing.T) {
	for name, body := range largeBodies(2 << 20) {
		call := newCall(t, chat, `{"stream":true}`)
		var got Usage
		if bytes := allocatedBy(func() { got = relay(call, body, io.Discard) }); bytes > 200<<10 || got != (Usage{70, 20, 30}) {
			t.Errorf("%s: allocated %d bytes, and found %+v", name, bytes, got)
		}
	}
}

// BenchmarkLargeResponses shows in B/op all the memory that one response ever takes.
func BenchmarkLargeResponses(b *testing.B) {
	for _, c := range []struct {
		name   string
		length int64
	}{{"events", 1 << 10}, {"events", 1 << 30}, {"one line", 1 << 10}, {"one line", 50 << 20}} {
		b.Run(fmt.Sprint(c.name, "/", c.length), func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(c.length)
			for range b.N {
				b.StopTimer()
				call, body := newCall(b, chat, `{"stream":true}`), largeBodies(c.length)[c.name]
				b.StartTimer()
				relay(call, body, io.Discard)
			}
		})
	}
}

func FuzzResponse(f *testing.F) {
	f.Add(events(chatText, chatUsage))
	f.Add(`[{` + candidate + `}]`)
	f.Fuzz(func(t *testing.T, body string) {
		var passed strings.Builder
		got := relay(newCall(t, chat, "{}"), strings.NewReader(body), &passed)
		if passed.String() != body || min(got.Input, got.Cached, got.Output) < 0 {
			t.Errorf("got %+v, and passed on %q", got, passed.String())
		}
	})
}
