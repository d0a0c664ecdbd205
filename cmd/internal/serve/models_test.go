package serve

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

const (
	chat = "/v1/chat/completions"
	ann  = "Authorization: Bearer sk-ann"
)

// sold meters every unit. Once the place is free, the costs have been charged.
const sold = `
model_server: true
usage_path: /v1/usage
prices:
  big: &price {input: 3000000, cached: 300000, output: 15000000}
  slow: *price
  mute: *price
  gzip: *price
  broken: *price
  liar: *price
  cheap: {input: 1, output: 1}
defaults: {key: bearer, keys_file: keys.txt, rate: 1000000/h}
limiters:
  place: {rate: 1 in flight}
  tokens: {meter: tokens}
  input: {meter: input_tokens}
  output: {meter: output_tokens}
  price: {meter: price}
routes:
  "/v1/": [place, {limiter: tokens, cost: estimate}, input, output, {limiter: price, cost: estimate}]
  "/plain/": [place, tokens]
  "GET /v1/models": []`

// fullPrice is the stand-in's whole answer: 50 × 3 + 20 × 0.3 + 330 × 15.
const fullPrice = "tokens=400 input=70 output=330 price=5106"

func startSelling(t testing.TB, limits string, app http.HandlerFunc, changes ...func(*settings)) *running {
	t.Helper()
	return start(t, limits, app, append(changes, func(s *settings) {
		must(t, os.WriteFile(filepath.Join(filepath.Dir(s.file), "keys.txt"), []byte("sk-ann\nsk-bob\n"), 0o600))
	})...)
}

// ask is a request with 40 bytes of text, so 10 tokens when guessed.
func ask(settings string) io.Reader {
	return strings.NewReader(`{` + settings + `,"messages":[{"role":"user","content":"` + strings.Repeat("ask ", 10) + `"}]}`)
}

func (r *running) post(path string, body io.Reader, header ...string) answer {
	r.t.Helper()
	return r.do(1, r.request(http.MethodPost, path, body, header...))
}

// account returns what ann has used, as in "place=0 tokens=400".
func (r *running) account() string {
	r.t.Helper()
	var usage struct{ Limiters []limiterUsage }
	if got := r.get("/v1/usage", ann); got.StatusCode == http.StatusOK {
		must(r.t, json.Unmarshal([]byte(got.body), &usage))
	}
	var parts []string
	for _, l := range usage.Limiters {
		parts = append(parts, fmt.Sprint(l.Name, "=", l.Rates[0].Used))
	}
	return strings.Join(parts, " ")
}

// charged waits for ann's request to give back its place, and returns what she has paid.
func (r *running) charged() (account string) {
	r.t.Helper()
	eventually(r.t, "the place to be free", func() (free bool) {
		account, free = strings.CutPrefix(r.account(), "place=0 ")
		return free
	})
	return account
}

func TestAPriceThatOnlyTheApplicationKnowsIsNotTakenForZero(t *testing.T) {
	weir := startSelling(t, `limiters: {tokens: {rate: 1000000/h, meter: tokens}, price: {rate: 1/h, meter: price}}`, standIn)
	equal(t, "the first status", weir.post(chat, ask(`"model":"big"`)).StatusCode, http.StatusOK)
	equal(t, "the status once the estimate stands", weir.post(chat, ask(`"model":"big"`)).StatusCode, http.StatusTooManyRequests)
}

func TestTwoLimitersOfOneUnitEachPayItOnce(t *testing.T) {
	weir := startSelling(t, `
usage_path: /v1/usage
defaults: {key: bearer, keys_file: keys.txt, rate: 1000000/h}
limiters: {place: {rate: 1 in flight}, a: {meter: tokens}, b: {meter: tokens}}`, standIn)
	weir.post(chat, ask(`"model":"big"`), ann)
	equal(t, "the account", weir.charged(), "a=400 b=400")
}

func TestNoWayOfAskingPaysLess(t *testing.T) {
	const streamed = `"model":"big","stream":true`
	for name, c := range map[string]struct{ method, path, settings, header string }{
		"whole":                {settings: `"model":"big"`},
		"streamed":             {settings: streamed},
		"usage turned off":     {settings: streamed + `,"stream_options":{"include_usage":false}`},
		"compressed":           {settings: `"model":"gzip","stream":true`},
		"an unknown encoding":  {settings: streamed, header: "Accept-Encoding: br, zstd"},
		"a model's other name": {settings: `"model":" BIG:latest"`},
		"a forged report":      {settings: streamed, header: "Weir-Meter: tokens=0"},
		"another protocol":     {settings: streamed, header: "Upgrade: h2c"},
		"another method":       {settings: streamed, method: "PUT"},
		"a final slash":        {settings: streamed, path: chat + "/"},
		"capitals":             {settings: streamed, path: "/v1/Chat/COMPLETIONS?a=b"},
		"escapes":              {settings: streamed, path: "/v1/chat%2F%63ompletions"},
		"dots":                 {settings: streamed, path: "/v1//chat/completions/x/.."},
		"a suffix":             {settings: streamed, path: chat + ".json"},
		"a parameter":          {settings: streamed, path: chat + ";a=b"},
		"Anthropic":            {settings: streamed, path: "/v1/./messages"},
		"responses":            {settings: streamed, path: "/v1/responses"},
		"Gemini":               {settings: `"model":"cheap"`, path: "/v1/models/big%3AstreamGenerateContent?alt=sse"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			weir := startSelling(t, sold, func(w http.ResponseWriter, r *http.Request) {
				equal(t, "Accept-Encoding", r.Header.Get("Accept-Encoding"), "identity")
				standIn(w, r)
			})
			got := weir.do(1, weir.request(cmp.Or(c.method, "POST"), cmp.Or(c.path, chat), ask(c.settings), ann, cmp.Or(c.header, "A: b")))
			if got.StatusCode != http.StatusOK || !strings.Contains(got.body, "12345678") || strings.Contains(got.body, `"choices":[]`) {
				t.Errorf("the answer is %d %s", got.StatusCode, got.body)
			}
			equal(t, "the account", weir.charged(), fullPrice)
		})
	}
}

func TestWhatCannotBeChargedForIsRefused(t *testing.T) {
	weir := startSelling(t, sold, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s reached the upstream", r.URL) })
	for name, c := range map[string]struct {
		method, path, settings string
		header                 []string
		status                 int
	}{
		"no price":          {"POST", chat, `"model":"other"`, nil, 400},
		"no model":          {"POST", chat, `"n":1`, nil, 400},
		"a field twice":     {"POST", chat, `"model":"big","Stream":true`, nil, 400},
		"in the background": {"POST", "/v1/responses", `"model":"big","background":true`, nil, 400},
		"a compressed body": {"POST", chat, `"model":"big"`, []string{"Content-Encoding: gzip"}, 400},
		"a mask of fields":  {"POST", "/v1/models/big:generateContent?%24fields=candidates", `"n":1`, nil, 400},
		"one in a header":   {"POST", "/v1/models/big:generateContent", `"n":1`, []string{"X-Goog-FieldMask: candidates"}, 400},
		"another format":    {"POST", "/v1/models/big:generateContent?alt=sse&alt=PROTO", `"n":1`, nil, 400},
		"two dialects":      {"POST", "/v1/messages;/../chat/completions", `"model":"big"`, nil, 400},
		"a WebSocket":       {"GET", "/v1/realtime", "", []string{"Connection: Upgrade", "Upgrade: websocket"}, 400},
		"another door":      {"POST", "/api/generate", `"model":"big"`, nil, 404},
		"a way round to it": {"POST", "/v1/../api/generate", `"model":"big"`, nil, 404},
		"too much output":   {"POST", chat, `"model":"big","max_tokens":2000000`, nil, 429},
	} {
		got := weir.do(1, weir.request(c.method, c.path, ask(c.settings), append(c.header, ann)...))
		var shape struct{ Error struct{ Message string } }
		if err := json.Unmarshal([]byte(got.body), &shape); err != nil || got.StatusCode != c.status || shape.Error.Message == "" {
			t.Errorf("%s: the answer is %d %s", name, got.StatusCode, got.body)
		}
	}
	huge := weir.dial("POST " + chat + " HTTP/1.1\nHost: a\n" + ann + "\nContent-Length: 33554433\n\n")
	equal(t, "the status of a huge body", huge.response().StatusCode, 413)
	equal(t, "the account", weir.charged(), "tokens=0 input=0 output=0 price=0")
}

func TestHangingUpOnAModelsStreamPaysForWhatWasSeen(t *testing.T) {
	for name, c := range map[string]struct{ path, model, estimate, want string }{
		"OpenAI":           {chat, "slow", "tokens=1034 input=1 output=1 price=15390", "tokens=12 input=10 output=2 price=60"},
		"Anthropic":        {"/v1/messages", "slow", "", "tokens=73 input=70 output=3 price=201"},
		"a printed usage":  {chat, "liar", "", "tokens=29 input=10 output=19 price=315"},
		"before an answer": {chat, "mute", "", "tokens=10 input=10 output=0 price=30"},
	} {
		t.Run(name, func(t *testing.T) {
			inEachVersion(t, func(t *testing.T, version int) {
				arrived, cancelled := make(chan struct{}), make(chan struct{})
				weir := startSelling(t, sold, func(w http.ResponseWriter, r *http.Request) {
					close(arrived)
					standIn(w, r)
					close(cancelled)
				})
				ctx, hangUp := context.WithCancel(t.Context())
				defer hangUp()
				req := weir.request("POST", c.path, ask(`"stream":true,"model":"`+c.model+`"`), ann).WithContext(ctx)
				if transport := weir.transport(version); c.model == "mute" {
					go func() { _, _ = transport.RoundTrip(req) }()
				} else {
					for seen, body := []byte{}, weir.open(version, req).Body; !strings.Contains(string(seen), "12345678"); {
						part := make([]byte, 999)
						n, err := body.Read(part)
						must(t, err)
						seen = append(seen, part[:n]...)
					}
				}
				if await(t, "the request", arrived); c.estimate != "" {
					equal(t, "the account meanwhile", weir.account(), "place=1 "+c.estimate)
				}
				hangUp()
				await(t, "the upstream to be cancelled", cancelled)
				equal(t, "the account", weir.charged(), c.want)
			})
		})
	}
}

func TestHangingUpOnAWholeAnswerPaysForAllOfIt(t *testing.T) {
	whole, _ := chatAnswers(true)
	finish := make(chan struct{})
	weir := startSelling(t, sold, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(whole)))
		if sendNow(w, whole[:20]); hold(r, finish) {
			sendNow(w, whole[20:])
		}
	})
	res := weir.open(1, weir.request("POST", chat, ask(`"model":"big"`), ann))
	expect(t, res.Body, whole[:20])
	must(t, res.Body.Close())
	time.Sleep(noticing)
	close(finish)
	equal(t, "the account", weir.charged(), fullPrice)
}

func TestAStreamThatAStopCutsPaysForWhatWasSeen(t *testing.T) {
	store := "sqlite:" + filepath.Join(t.TempDir(), "weir.db")
	change := func(s *settings) { s.store, s.timeouts.drain = store, 0 }
	weir := startSelling(t, sold, standIn, change)
	res := weir.open(1, weir.request("POST", chat, ask(`"model":"slow","stream":true`), ann))
	expect(t, res.Body, chatChunk)
	weir.stop <- os.Interrupt
	await(t, "the end", weir.exited)
	if _, err := io.ReadAll(res.Body); err == nil {
		t.Error("the response looks complete")
	}
	equal(t, "the account", startSelling(t, sold, standIn, change).charged(), "tokens=12 input=10 output=2 price=60")
}

func TestWeirMeterWinsOverTheBodyAndOtherPathsAreLeftAlone(t *testing.T) {
	for path, want := range map[string]string{"/plain/completions": "tokens=7 ", "/plain/other": "tokens=1 "} {
		weir := startSelling(t, sold, func(w http.ResponseWriter, r *http.Request) {
			if standIn(w, r); path == "/plain/completions" {
				w.Header().Set(http.TrailerPrefix+"Weir-Meter", "tokens=7")
			}
		})
		weir.post(path, ask(`"model":"unpriced"`), ann)
		equal(t, path, weir.charged()[:len(want)], want)
	}
}

func TestAnEncodingThatCannotBeReadIsNotPassedOn(t *testing.T) {
	weir := startSelling(t, sold, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "br")
		standIn(w, r)
	})
	equal(t, "the status", weir.post(chat, ask(`"model":"big"`), ann).StatusCode, 502)
	weir.awaitLog("encoding.*br")
}

func TestAStrangersBodyIsNotReadToJudgeIt(t *testing.T) {
	weir := startSelling(t, `
limiters: {tokens: {rate: deny, plans: {pro: 9999/h}, key: bearer, keys_file: keys.txt, meter: tokens}}
routes: {"/": {limiter: tokens, cost: estimate}}`, standIn)
	const head = "POST " + chat + " HTTP/1.1\nHost: a\nExpect: 100-continue\nContent-Length: 999\n"
	equal(t, "a stranger's status", weir.dial(head+"Authorization: Bearer sk-eve\n\n").response().StatusCode, 429)
	equal(t, "a customer's", weir.dial(head+ann+"\n\n").response().StatusCode, 100)
}

func TestTheUpstreamsKeyReachesNobodyElse(t *testing.T) {
	const secret = "sk-provider-sesame"
	var seen atomic.Pointer[http.Request]
	weir := startSelling(t, strings.Replace(sold, "model_server: true", "", 1), func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r)
		w.Header().Set("X-Echo", r.Header.Get("Authorization"))
		w.Header().Set(http.TrailerPrefix+"X-Late-Echo", r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusEarlyHints)
		if status := map[string]int{"/v1/refused": 401, "/v1/failed": 500, "/v1/moved": 307}[r.URL.Path]; status != 0 {
			http.Error(w, strings.Repeat(r.Header.Get("Authorization"), 9999), status)
		}
	}, func(s *settings) { s.upstreamKey = secret })

	for _, c := range []struct {
		line, key string
		status    int
	}{
		{"GET /v1/models", "sk-ann", 200}, {"GET /v1/other", "sk-ann", 200}, {"GET /v1/failed", "sk-ann", 500},
		{"GET /v1/moved", "sk-ann", 307}, {"GET /v1/refused", "sk-ann", 502}, {"TRACE /v1/models", "sk-ann", 404},
		{"GET /admin", "sk-ann", 404}, {"GET /v1/%2e%2e/admin", "sk-ann", 404},
		{"GET /v1/models", "sk-eve", 401}, {"GET /v1/models", secret, 401}, {"GET /v1/usage", "", 401},
	} {
		seen.Store(nil)
		conn := weir.dial(c.line + " HTTP/1.1\nHost: other.example\nConnection: close, Authorization\nAuthorization: bearer " + c.key +
			"\nX-Api-Key: " + c.key + "\nX-Goog-Api-Key: " + c.key + "\nOpenAI-Project: other\n\n")
		all, err := io.ReadAll(conn.in)
		must(t, err)
		if !strings.Contains(string(all), fmt.Sprint("HTTP/1.1 ", c.status)) || strings.Contains(string(all), "sk-provider") {
			t.Errorf("%s: want %d and no key in %.400s", c.line, c.status, all)
		}
		if r := seen.Load(); (r == nil) != (c.status == 401 || c.status == 404) {
			t.Errorf("%s: the upstream got %v", c.line, r)
		} else if r != nil {
			equal(t, "the credentials", r.Header.Get("Authorization")+" "+r.Header.Get("X-Api-Key"), "Bearer "+secret+" "+secret)
			equal(t, "the client's choices", strings.Contains(fmt.Sprint(r.Host, r.Header), "sk-ann") || strings.Contains(fmt.Sprint(r.Host, r.Header), "other"), false)
		}
		weir.charged()
	}
	weir.awaitLog("check WEIR_UPSTREAM_KEY")
	equal(t, "the key is in the log", strings.Contains(weir.logged(), secret), false)
}

func TestTheUpstreamsKeyGoesOnlyWhereAKeyBelongs(t *testing.T) {
	for key, header := range map[string]string{"bearer": ann, `"header:x-token"`: "X-Token: sk-ann"} {
		weir := startSelling(t, "limiters: {a: {rate: 9/h, keys_file: keys.txt, key: "+key+`}, b: {rate: 9/h, key: "header:X-Session"}}`,
			func(w http.ResponseWriter, r *http.Request) {
				name, value, _ := strings.Cut(strings.Replace(header, "sk-ann", "sk-provider", 1), ": ")
				equal(t, name, r.Header.Get(name), value)
				fmt.Fprint(w, r.Header["X-Request-Id"], r.Header["X-Session"])
			}, func(s *settings) { s.upstreamKey = "sk-provider" })
		equal(t, "what the upstream repeats", weir.get("/", header, "X-Request-Id: sk-ann", "X-Session: Bearer sk-ann").body, "[sk-ann] [Bearer sk-ann]")
	}
}

func TestTheUpstreamsKeyIsLentToNoSuspendedOrDoubtfulKey(t *testing.T) {
	weir := start(t, strings.Replace(sold, "key: bearer", "key: customer", 1), func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s reached the upstream", r.URL)
	}, func(s *settings) {
		s.upstreamKey = "sk-provider"
		must(t, os.WriteFile(filepath.Join(filepath.Dir(s.file), "keys.txt"), []byte("sk-ann\nsk-bob\nsk-eve suspended\n"), 0o600))
	})
	for _, c := range []struct {
		line, keys string
		status     int
	}{
		{"POST " + chat, "X-Api-Key: sk-eve", 429}, {"GET /v1/models", "X-Api-Key: sk-eve", 401},
		{"POST " + chat, ann + "\nX-Api-Key: sk-bob", 401}, {"GET /v1/models", ann + "\nX-Goog-Api-Key: sk-eve", 401},
	} {
		// The answer would be 100 if the body were read.
		conn := weir.dial(c.line + " HTTP/1.1\nHost: a\nExpect: 100-continue\nContent-Length: 999\n" + c.keys + "\n\n")
		equal(t, c.line+" with "+c.keys, conn.response().StatusCode, c.status)
	}
}

func TestTheUsagePathShowsOnlyTheCallersOwn(t *testing.T) {
	weir := startSelling(t, `
usage_path: /v1/usage
defaults: {key: api_key, keys_file: keys.txt}
limiters: {credit: {rate: 400 total, meter: tokens}, models: {rate: 9/h, key: [api_key, model]}}`, standIn)
	weir.post(chat, ask(`"model":"big"`), ann)
	equal(t, "the status once it is spent", weir.post(chat, ask(`"model":"big"`), ann).StatusCode, 429)
	for header, used := range map[string]int{ann: 400, "X-Api-Key: sk-bob": 0} {
		equal(t, "the usage", weir.get("/v1/usage", header).body, fmt.Sprintf(
			`{"limiters":[{"name":"credit","unit":"tokens","rates":[{"rate":"400 total","limit":400,"used":%d,"remaining":%d}]}]}`+"\n", used, 400-used))
	}
}

func TestLeavingOutTheModelEarnsNoNewBudget(t *testing.T) {
	weir := startSelling(t, "limiters: {models: {rate: 1/h, key: [customer, model], keys_file: keys.txt, trusted_proxies: 1}}", standIn)
	var got []int
	for i, settings := range []string{`"model":"big"`, `"model":"Big"`, `"model":"small"`, `"n":1`, `"model":""`, `"model":null`} {
		got = append(got, weir.post(chat, ask(settings), ann, fmt.Sprint("X-Forwarded-For: 192.0.2.", i)).StatusCode)
	}
	equal(t, "the statuses", fmt.Sprint(got), "[200 429 200 200 429 429]")
	equal(t, "another customer's", weir.post(chat, ask(`"model":"big"`), "X-Api-Key: sk-bob").StatusCode, 200)
}

func TestOllamasStreamIsMetered(t *testing.T) {
	weir := startSelling(t, strings.Replace(sold, `"/v1/":`, `"/api/":`, 1), standIn)
	equal(t, "the lines", strings.Count(weir.post("/api/chat", ask(`"model":"big"`), ann).body, "\n"), 3)
	equal(t, "the account", weir.charged(), "tokens=400 input=70 output=330 price=5160")
}

func TestARequestThatWaitsInLinePaysOnlyIfItIsServed(t *testing.T) {
	limits := strings.NewReplacer("limiters:", "limiters:\n  gpu: {rate: 1 in flight, key: global, queue: {size: 1, wait: 1m}}", "input, output,", "input, output, gpu,")
	weir := startSelling(t, limits.Replace(sold), standIn)
	running := weir.open(1, weir.request("POST", chat, ask(`"model":"slow","stream":true`), "Authorization: Bearer sk-bob"))
	expect(t, running.Body, chatChunk)

	// Of two requests, one is refused once the other has filled the line.
	answers := make(chan string, 2)
	for range 2 {
		req, transport := weir.request("POST", chat, ask(`"model":"big","stream":true`), ann), weir.transport(1)
		go func() {
			res, err := transport.RoundTrip(req)
			if err != nil {
				answers <- err.Error()
				return
			}
			defer res.Body.Close()
			body, _ := io.ReadAll(res.Body)
			answers <- fmt.Sprint(res.StatusCode, strings.Count(string(body), "12345678"))
		}()
	}
	equal(t, "the first answer", <-answers, "429 0")
	equal(t, "the account meanwhile", weir.charged(), "tokens=0 input=0 output=0 price=0")
	must(t, running.Body.Close())
	equal(t, "the second", <-answers, "200 2")
	equal(t, "the account", weir.charged(), fullPrice)
}

func TestAPreflightNeedsNoKeyAndIsLentNone(t *testing.T) {
	weir := startSelling(t, sold, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		fmt.Fprint(w, r.Header["Authorization"])
	}, func(s *settings) { s.upstreamKey = "sk-provider" })
	const origin = "Origin: https://shop.example"
	for _, c := range [][3]string{{chat, ann, "200 []"}, {chat, "A: b", "200 []"}, {"/admin", ann, "404 {\""}} {
		got := weir.do(1, weir.request("OPTIONS", c[0], nil, origin, "Access-Control-Request-Method: POST", c[1]))
		equal(t, "the answer for "+c[0], fmt.Sprintf("%d %.2s", got.StatusCode, got.body), c[2])
	}
	equal(t, "a 401's grant", weir.post(chat, ask(`"model":"big"`), origin).Header.Get("Access-Control-Allow-Origin"), "*")
}

func TestAFieldIsStillAKeyOnceTheBodyIsHeld(t *testing.T) {
	weir := start(t, `
limiters: {users: {rate: 1/h, key: "field:user"}, tokens: {rate: 9999/h, meter: tokens}}
routes: {/: [users, {limiter: tokens, cost: estimate}]}`, standIn)
	var got []int
	for _, user := range []string{"ann", "bob", "ann"} {
		got = append(got, weir.post(chat, ask(`"user":"`+user+`"`)).StatusCode)
	}
	equal(t, "the statuses", fmt.Sprint(got), "[200 200 429]")
}

func TestWithNoPricesTheApplicationReportsThePrice(t *testing.T) {
	weir := start(t, "limiters: {a: {rate: 10/h, meter: price}}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Weir-Meter", "price=10")
	})
	equal(t, "the status", weir.post(chat, ask(`"model":"big"`)).StatusCode, http.StatusOK)
	eventually(t, "the price to be paid", func() bool { return weir.post(chat, ask(`"model":"big"`)).StatusCode == http.StatusTooManyRequests })
}

func TestTheUsageLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "usage.jsonl")
	weir := startSelling(t, strings.Replace(sold, "tokens: {meter", "tokens: {rate: 99999 total, meter", 1), standIn, func(s *settings) { s.usageLog = path })
	for _, model := range []string{"big", "broken", "gzip"} {
		weir.post(chat, ask(`"model":"`+model+`"`), ann)
		if weir.charged(); model == "big" {
			must(t, os.Rename(path, path+".1"))
			weir.reload <- syscall.SIGHUP
			weir.awaitLog("were reloaded")
		}
	}
	equal(t, "what the quota counted", weir.charged()[:11], "tokens=800 ")
	for file, model := range map[string]string{path + ".1": "big", path: "gzip"} {
		text, err := os.ReadFile(file)
		must(t, err)
		want := fmt.Sprintf(`^{"id":"\w+","at":"20[^"]+Z","kind":"spent","limiter":"tokens","client":"sha256:%x","unit":"tokens","cost":400,"model":%q}\n$`,
			sha256.Sum256([]byte("sk-ann")), model)
		if !regexp.MustCompile(want).Match(text) {
			t.Errorf("the log has %s, want %s", text, want)
		}
	}
}
