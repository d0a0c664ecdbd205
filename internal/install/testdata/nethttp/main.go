package main

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	weirhttp "github.com/weir/weir/nethttp"
)

func main() {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(http.ResponseWriter, *http.Request) {})

	server := httptest.NewServer(weirhttp.Throttle(1, time.Hour)(mux))
	defer server.Close()
	for range 2 {
		resp, err := server.Client().Get(server.URL)
		if err != nil {
			log.Fatal(err)
		}
		resp.Body.Close()
		fmt.Print(resp.StatusCode, " ")
	}
}
