// Package peers tests what README.md and docs/migrating.md say about other
// limiters, at the versions in go.mod, beside what Weir does. When an upgrade
// fails one of these tests, correct those pages.
package peers
