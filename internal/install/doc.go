// Package install tests that Weir can be used from outside its checkout.
//
// The tests copy the working tree into a scratch repository, and get each library
// from it: at an untagged commit through git, and at a version from scripts/release
// through a module proxy. At that version they run each library's Examples, and
// install and run the weir command. They have a module cache of their own, and
// git may open nothing but files. Other modules come from the user's cache or,
// failing that, from the configured proxies.
//
// The routers' examples are run from the checkout, as the README says to.
//
// The go command does not notice changes outside a test's module, so run them
// with -count=1. They are skipped under -short.
package install
