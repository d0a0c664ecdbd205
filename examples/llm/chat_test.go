package main

import (
	"net/http"
	"strings"
	"testing"
)

func TestAnswers(t *testing.T) {
	g := start(t, fakeModel)
	for stream, parts := range map[bool][]string{
		false: {`"message":{"role":"assistant","content":"A weir "}`, `"usage":{"prompt_tokens":2,"completion_tokens":2,"total_tokens":4}`},
		true:  {`"delta":{"content":"A "}`, `"delta":{"content":"weir "}`, `"finish_reason":"length"}]}` + "\n\ndata: [DONE]\n\n"},
	} {
		body := g.finish(g.open(http.MethodPost, chatPath, "sk-acme-web", prompt(2, stream)), http.StatusOK)
		for _, part := range parts {
			if !strings.Contains(body, part) {
				t.Errorf("no %s in %s", part, body)
			}
		}
	}
	g.wantUsed("sk-acme-web", map[string]int{"budget": 8})
}

func TestABadRequestCostsNoTokens(t *testing.T) {
	if testing.Short() {
		t.Skip("net/http lingers after a body that is too large")
	}
	g := start(t, instant)
	bodies := []string{"", "null", "{", prompt(0, true), prompt(maxAnswerTokens+1, true), prompt(1, true) + strings.Repeat(" ", maxBodyBytes)}
	for _, body := range bodies {
		if got := g.finish(g.open(http.MethodPost, chatPath, "sk-acme-web", body), http.StatusBadRequest); !strings.Contains(got, "invalid_request_error") {
			t.Errorf("%.80q: got %s", body, got)
		}
	}
	g.wantUsed("sk-acme-web", map[string]int{"requests": len(bodies), "tokens": 0, "budget": 0, "organisation": 0})
}

func TestOnlyIssuedKeysGetIn(t *testing.T) {
	g := start(t, instant)
	for _, secret := range []string{"", "sk-made-up", "acme-web"} {
		g.finish(g.open(http.MethodGet, "/usage", secret, ""), http.StatusUnauthorized)
		if got := g.finish(g.ask(secret, 1), http.StatusUnauthorized); !strings.Contains(got, `"code":"invalid_api_key"`) {
			t.Errorf("%q: got %s", secret, got)
		}
	}
}
