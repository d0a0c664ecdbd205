// Package proxies checks client addresses against the outside world: real nginx
// and HAProxy, configured as docs/proxies.md shows, and realclientip-go.
package proxies
