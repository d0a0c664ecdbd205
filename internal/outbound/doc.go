// Package outbound tests weirhttp.Transport against real servers and stores, and with
// the libraries that programs put around it.
package outbound
