// Package suite holds the rules that every adapter must follow, so that the
// adapters cannot drift apart. Each case states its rule and runs under
// net/http, chi, Gin, Echo v4, Echo v5 and Fiber. gRPC has no router in that
// sense, so only its use of a file's routes is tested here.
//
// To add an adapter, implement router in a router_*_test.go file and list it in
// routers.
package suite
