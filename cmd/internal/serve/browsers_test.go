package serve

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func allowOrigins(w http.ResponseWriter, r *http.Request) {
	if origin := r.Header.Get("Origin"); strings.HasSuffix(origin, ".example") && r.URL.Path != "/plain" {
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		w.Header().Set("Access-Control-Expose-Headers", "X-Own")
		w.Header().Set("Vary", "Cookie")
	}
	_, _ = io.Copy(w, r.Body)
}

func TestAScriptCanReadARefusal(t *testing.T) {
	const app, stranger = "Origin: https://app.example", "Origin: https://stranger.test"
	r := start(t, "limiters: {a: {rate: 1/h, key: bearer}}\nroutes: {POST /api: a}", allowOrigins)
	post := func(origin string) answer { return r.do(1, r.request(http.MethodPost, "/api", nil, origin)) }
	for range 3 {
		res := r.do(1, r.request(http.MethodOptions, "/api", strings.NewReader("body"), app, "Access-Control-Request-Method: POST"))
		equal(t, "a preflight's status, and the body that arrived", fmt.Sprint(res.StatusCode, res.body), "200")
	}
	cors := func(res answer) string {
		h := res.Header
		return fmt.Sprint(res.StatusCode, h["Access-Control-Allow-Origin"], h["Access-Control-Allow-Credentials"], h["Vary"], h["Access-Control-Expose-Headers"])
	}
	equal(t, "the application's answer", cors(post(app)), "200 [https://app.example] [true] [Cookie] [X-Own]")
	equal(t, "its answer with no grant", cors(r.get("/plain", app)), "200 [] [] [] []")
	equal(t, "a refusal", cors(post(app)), "429 [https://app.example] [true] [Origin Accept] "+
		"[X-Own, Retry-After, X-Should-Retry, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset, RateLimit, RateLimit-Policy]")
	equal(t, "a stranger's refusal", cors(post(stranger)), "429 [] [] [Accept] []")

	transport := r.transport(1)
	for i := range 2100 {
		res, err := transport.RoundTrip(r.request(http.MethodGet, "/", nil, fmt.Sprintf("Origin: https://%d.example", i)))
		must(t, err)
		if res.Body.Close(); i%500 == 0 {
			post(app)
		}
	}
	equal(t, "the grant of an origin in use, after a flood", post(app).Header.Get("Access-Control-Allow-Origin"), "https://app.example")
	equal(t, "that of the flood's first", post("Origin: https://0.example").Header.Get("Access-Control-Allow-Origin"), "")
}

func TestNoAliasOfAKeyReachesTheApplication(t *testing.T) {
	r := start(t, "limiters: {a: {rate: 9/h, key: 'header:X-API-Key'}}", func(w http.ResponseWriter, r *http.Request) {
		for _, name := range []string{"X-Api-Key", "X_Api_Key", "X-Api.Key", "Content_Type", "X_Other"} {
			fmt.Fprint(w, r.Header.Get(name))
		}
	})
	equal(t, "what arrived", r.get("/", "X-Api-Key: 1", "X_Api_Key: 2", "X-Api.Key: 3", "Content_Type: 4", "X_Other: 5").body, "15")
}

func TestCountOnlySeesTheStatusOfAGRPCCall(t *testing.T) {
	for _, form := range []string{"trailer", "announced", "header", "frame"} {
		r := start(t, "limiters: {a: {rate: 2/h, count_only: [401]}}", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
			switch code := r.URL.RawQuery; form {
			case "header":
				w.Header().Set("Grpc-Status", code)
			case "frame":
				fmt.Fprintf(w, "\x80\x00\x00\x00\x10grpc-status:%2s\r\n", code)
			case "announced":
				w.Header().Set("Trailer", "Grpc-Status")
				fallthrough
			default:
				sendNow(w, "\x00\x00\x00\x00\x00")
				w.Header().Set(http.TrailerPrefix+"Grpc-Status", code)
			}
		})
		contentType, got := "Content-Type: application/grpc", ""
		if form == "frame" {
			contentType += "-web"
		}
		for _, code := range []string{"0", "0", "0", "16", "16", "0"} {
			got += fmt.Sprint(r.do(2, r.request(http.MethodPost, "/?"+code, nil, contentType)).StatusCode, " ")
		}
		equal(t, form+": the statuses", got, "200 200 200 200 200 429 ")
	}
}
