// Package suite holds the rules that every adapter must follow, so that the
// adapters cannot drift apart. Each case states its rule and runs under
// net/http, chi, Gin, Echo v4 and Echo v5.
//
// To add an adapter, implement router in a router_*_test.go file and list it in
// routers.
package suite
