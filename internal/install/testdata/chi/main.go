package main

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/go-chi/chi/v5"

	weirchi "github.com/weir/weir/chi"
)

func main() {
	r := chi.NewRouter()
	r.Use(weirchi.Throttle(1, time.Hour))
	r.Get("/", func(http.ResponseWriter, *http.Request) {})

	server := httptest.NewServer(r)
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
