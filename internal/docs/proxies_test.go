package docs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

func Example_proxiesCount() {
	limits := weir.NewRegistry(weir.WithTrustedProxies(1))

	proxiesWhoami(limits, "10.0.0.1", "X-Forwarded-For", "1.1.1.1, 203.0.113.9")
	// Output: 203.0.113.9
}

func Example_proxiesNetworks() {
	limits := weir.NewRegistry(weir.WithTrustedNetworks("10.0.0.0/8", "fd00::/8"))

	proxiesWhoami(limits, "10.0.0.1", "X-Forwarded-For", "1.1.1.1, 203.0.113.9, fd00::2")
	proxiesWhoami(limits, "198.51.100.7", "X-Forwarded-For", "1.1.1.1")
	// Output:
	// 203.0.113.9
	// 198.51.100.7
}

func Example_proxiesHeader() {
	limits := weir.NewRegistry(weir.WithTrustedProxies(1), weir.WithProxyHeader("CF-Connecting-IP"))

	proxiesWhoami(limits, "10.0.0.1", "CF-Connecting-IP", "203.0.113.9")
	// Output: 203.0.113.9
}

func Example_proxiesWrongCounts() {
	for count := 1; count <= 3; count++ {
		proxiesWhoami(weir.NewRegistry(weir.WithTrustedProxies(count)), "10.0.0.1", "X-Forwarded-For", "1.1.1.1, 203.0.113.9, 198.51.100.4")
	}
	// Output:
	// 198.51.100.4
	// 203.0.113.9
	// 1.1.1.1
}

// proxiesWhoami prints the address that a limiter with the registry's defaults finds.
func proxiesWhoami(limits *weir.Registry, peer, header, value string) {
	limiter := limits.For("from " + peer).MustRegister()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /whoami", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, limiter.ClientIP(weirhttp.Request(r)))
	})

	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/whoami", nil)
	r.RemoteAddr = peer + ":1234"
	r.Header.Set(header, value)
	mux.ServeHTTP(w, r)
	fmt.Print(w.Body)
}
