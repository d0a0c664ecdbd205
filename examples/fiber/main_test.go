package main

import (
	"io"
	"net/http"
	"testing"

	"github.com/gofiber/fiber/v3/middleware/adaptor"

	"github.com/weir/weir/core/weirtest"
)

func TestSixthRequestIsRefused(t *testing.T) {
	api, client := adaptor.FiberApp(newAPI()), weirtest.NewClient()
	for i := range 5 {
		res := client.Get(api, "/hello")
		if body, _ := io.ReadAll(res.Body); res.StatusCode != http.StatusOK || string(body) != "Hello!\n" {
			t.Fatalf("request %d: got %d %q, want 200 and a greeting", i+1, res.StatusCode, body)
		}
	}
	weirtest.AssertRefused(t, client.Get(api, "/hello"), 0)

	if res := client.Get(api, "/health"); res.StatusCode != http.StatusOK {
		t.Errorf("health check: got %d, want 200", res.StatusCode)
	}
	if res := weirtest.NewClient().Get(api, "/hello"); res.StatusCode != http.StatusOK {
		t.Errorf("another client: got %d, want 200", res.StatusCode)
	}
}
