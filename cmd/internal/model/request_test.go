package model

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	weirconfig "github.com/weir/weir/config"
)

func TestRequestsThatAServerMightReadDifferently(t *testing.T) {
	for _, body := range []string{
		``, `[]`, `"a"`, `{`, `{} {}`, `{}x`, `{}]`, "\ufeff{}", "{\x00\"\x00a\x00", `{'stream': true}`, `{"a": NaN}`, `{"a":1,}`, `{"a":[1,`,
		`{"stream":false,"stream":true}`, `{"stream":null,"str\u0065am":true}`, `{"Stream":true}`, `{"ſtream":true}`,
		`{"stream":"true"}`, `{"stream":1}`, `{"model":"a","model":"b"}`, `{"MODEL":"b"}`, `{"model":["a"]}`,
		`{"model":"` + strings.Repeat("a", 257) + `"}`, `{"background":true}`, `{"background":"yes"}`, `{"Background":true}`,
		`{"stream_options":[]}`, `{"stream_options":{},"stream_options":{}}`, `{"stream_options":{"include_usage":0}}`,
		`{"stream_options":{"include_usage":true,"Include_Usage":false}}`, `{"stream_options":{"include_usage":true,"include_usage":false}}`,
		`{"max_tokens":"9999"}`, `{"max_tokens":1,"max_tokens":9999}`, `{"max_toKens":9999}`, `{"a":` + strings.Repeat("[", 99999),
	} {
		if _, refusal := tryCall(chat, body); refusal == nil || refusal.Status != http.StatusBadRequest {
			t.Errorf("%.80s: got %v", body, refusal)
		}
	}
}

func TestAStreamIsMadeToAskForItsUsage(t *testing.T) {
	for body, want := range map[string]string{
		` { "stream": true}`:                                         ` {"stream_options":{"include_usage":true}, "stream": true}`,
		`{"stream":true,"stream_options":null}`:                      `{"stream":true,"stream_options":{"include_usage":true}}`,
		`{"stream":true,"stream_options":{ }}`:                       `{"stream":true,"stream_options":{"include_usage":true }}`,
		`{"stream_options":{"a":1},"stream":true}`:                   `{"stream_options":{"include_usage":true,"a":1},"stream":true}`,
		`{"stream":true,"stream_options":{"include_usage": false }}`: `{"stream":true,"stream_options":{"include_usage": true }}`,
		`{"stream":true,"stream_options":{"include_usage":null}}`:    `{"stream":true,"stream_options":{"include_usage":true}}`,
		`{"stream":true,"stream_options":{"include_usage":true}}`:    "",
		`{"stream":false,"messages":[{"stream":true}]}`:              "",
	} {
		if want == "" {
			want = body
		}
		r := httptest.NewRequest(http.MethodPost, chat, nil)
		newCall(t, chat, body).Send(r, true)
		if got, _ := io.ReadAll(r.Body); string(got) != want || r.ContentLength != int64(len(want)) {
			t.Errorf("%s became %s, of length %d", body, got, r.ContentLength)
		}
	}
}

func TestEstimates(t *testing.T) {
	picture := strings.Repeat("A", 4000)
	for _, c := range []struct {
		path, body string
		want       Usage
	}{
		{chat, `{"model":"big","temperature":0.5,"messages":[{"role":"user","content":"PROMPT"}]}`, Usage{10, 0, 1024}},
		{chat, `{"max_tokens":5,"max_completion_tokens":7,"prompt":"\u8a9e\n"}`, Usage{1, 0, 7}},
		{chat, `{"prompt":[[101,102],[103]],"max_tokens":null}`, Usage{3, 0, 1024}},
		{chat, `{"messages":[{"content":[{"type":"text","text":"PROMPT"},{"type":"image_url","image_url":{"url":"PICTURE"}}]}]}`, Usage{10, 0, 1024}},
		{chat, `{"messages":[{"role":"PROMPT"}],"tools":[{"PROMPT":{"images":"12"}}]}`, Usage{22, 0, 1024}},
		{"/v1/responses", `{"input":[{"content":[{"text":"PROMPT"},{"image_url":"PICTURE"}]}],"max_output_tokens":9}`, Usage{10, 0, 9}},
		{"/v1/messages", `{"messages":[{"content":[{"source":{"type":"base64","data":"PICTURE"}},{"source":{"data":"PROMPT","type":"text"}}]}]}`, Usage{10, 0, 1024}},
		{"/api/generate", `{"prompt":"PROMPT","images":["PICTURE"],"options":{"num_predict":-1}}`, Usage{10, 0, 1024}},
		{"/api/chat", `{"options":{"num_predict":50}}`, Usage{0, 0, 50}},
		{"/v1/embeddings", `{"input":"PROMPT"}`, Usage{10, 0, 1024}},
		{gemini, `{"contents":[{"parts":[{"text":"PROMPT"},{"inlineData":{"data":"PICTURE"}}]}],"generationConfig":{"maxOutputTokens":9}}`, Usage{10, 0, 9}},
	} {
		if got := newCall(t, c.path, strings.NewReplacer("PROMPT", prompt, "PICTURE", picture).Replace(c.body)).Estimate(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.body, got, c.want)
		}
	}
}

func TestAModelInThePathWins(t *testing.T) {
	for path, want := range map[string]string{chat: "cheap", gemini: "m", "/openai/deployments/dear/chat/completions": "dear"} {
		if got := newCall(t, path, `{"model":"cheap"}`).Model; got != want {
			t.Errorf("%s: the model is %q", path, got)
		}
	}
}

func TestPricesRoundUpAndNeverOverflow(t *testing.T) {
	for _, c := range []struct {
		usage Usage
		price weirconfig.Price
		want  int
	}{
		{Usage{70, 20, 30}, weirconfig.Price{Input: 3e6, Cached: 3e5, Output: 15e6}, 606},
		{Usage{1, 0, 0}, weirconfig.Price{Input: 1}, 1},
		{Usage{1e6, 0, 5}, weirconfig.Price{Input: 1}, 1},
		{Usage{maxCount, 0, maxCount}, weirconfig.Price{Input: 1e15, Output: 1e15}, maxCount},
	} {
		if got := c.usage.In("price", c.price); got != c.want {
			t.Errorf("%+v at %+v costs %d, want %d", c.usage, c.price, got, c.want)
		}
	}
}

func TestBodiesHaveACeilingAndEachPayerAShare(t *testing.T) {
	bodies := new(Bodies)
	status := func(payer string, claimed int64, body io.Reader) (*Call, int) {
		r := httptest.NewRequest(http.MethodPost, chat, body)
		r.ContentLength = claimed
		call, _ := Recognise([]string{chat})
		if refusal := call.Read(r, bodies, payer); refusal != nil {
			return nil, refusal.Status
		}
		return call, http.StatusOK
	}
	want := func(what, payer string, claimed int64, body io.Reader, want int) *Call {
		t.Helper()
		call, got := status(payer, claimed, body)
		if got != want {
			t.Fatalf("%s: status %d, want %d", what, got, want)
		}
		return call
	}
	want("a claim over the limit", "ann", maxBody+1, nil, 413)
	want("a body over the limit", "ann", -1, repeated("a", maxBody+1), 413)
	want("a bad body", "ann", -1, strings.NewReader("a"), 400)

	bodies.change("ann", maxShare-firstRoom)
	sent := want("the last of a share", "ann", -1, strings.NewReader("{}"), 200)
	want("beyond a share", "ann", 2, strings.NewReader("{}"), 503)
	closed := want("another payer", "bob", 2, strings.NewReader("{}"), 200)
	bodies.total = maxHeld
	want("beyond the ceiling", "cyd", 2, strings.NewReader("{}"), 503)

	r := httptest.NewRequest(http.MethodPost, chat, nil)
	sent.Send(r, true)
	_, _ = io.Copy(io.Discard, r.Body)
	closed.Close()
	closed.Close()
	if got := maxHeld - bodies.total; got != firstRoom+3 || len(bodies.shares) != 1 {
		t.Errorf("%d bytes were given back, and the shares are %v", got, bodies.shares)
	}
}
