// Package suite tests Weir behind real routers.
//
// Most of it is the rules that every adapter must follow, so that the adapters
// cannot drift apart. Each case states its rule and runs under net/http, chi, Gin,
// Echo v4, Echo v5 and Fiber. gRPC has no router in that sense, so only its use of
// a file's routes is tested here.
//
// What no adapter can affect, such as the arithmetic of rates, is tested in core.
//
// To add an adapter, implement router in a router_*_test.go file and list it in
// routers.
//
// The other files compare what Weir sees of a request with what the world does:
//
//   - logins: the account that a handler reads is the one that paid.
//   - spellings, matching: whichever handler runs, its route's limiters were charged.
//   - proxies: addresses agree with nginx and HAProxy, set up as docs/proxies.md shows.
//
// They share this package because linking a test binary takes longer than they do.
package suite
