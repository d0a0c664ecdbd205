// Package configtest holds the tests of weirconfig that need other modules: a
// JSON Schema validator, the routers, and the manual.
package configtest
