// Package docs keeps the Markdown pages true to the code.
//
// Its tests compile and run the pages' Go blocks, load their YAML, check the file's
// schema, and follow their links. peers_test.go tests what README.md and
// docs/migrating.md say about other limiters, at the versions in go.mod. When an
// upgrade fails one of those tests, correct the pages.
package docs
