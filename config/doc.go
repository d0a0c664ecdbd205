// Package weirconfig loads limiters from a YAML file, and changes them while
// the program runs.
//
//	defaults:
//	  trusted_proxies: 1
//	limiters:
//	  login: {rate: 5/min, key: ip, block_for: 15m}
//	  api:
//	    rate: 10/s burst 20, 1000/h
//	    key: user
//	    plans: {pro: 100/s burst 200}
//
// [Load] reads the file, and takes what a file cannot hold, such as a store or
// the function that names a request's plan, from a [Code]. Give
// [Limits.Registry] to an adapter's Named.
//
// [Limits.Reload] applies the file again, and [Limits.Watch] does so whenever it
// changes. Either applies all of it or none, and keeps the counters.
//
// Load also reads an API gateway's rate-limit node, which [NewNode] builds from
// values that are already decoded.
//
// The command in cmd/weir checks a file without running it, and [Schema] gives
// editors completion. The keys are listed in docs/configuration.md.
package weirconfig
