package main

import (
	"fmt"
	"net/http"

	"github.com/weir/weir/negotiate"
)

func main() {
	r := &http.Request{Header: http.Header{"Accept": {"text/html;q=0.5, application/*"}}}
	picked, _ := negotiate.Offer("text/html", "application/json").Pick(r)
	fmt.Println(picked)
}
