// Package browser tests the admin page and the 429 page in Chromium.
//
// To look at them, name a folder for screenshots:
//
//	go test ./internal/browser -screenshots /tmp/shots
package browser
