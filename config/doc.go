// Package weirconfig loads rate limits from a YAML file, so that they can change
// without a deploy. The file names some limiters, and the routes that they apply to:
//
//	defaults:
//	  trusted_proxies: 1
//	limiters:
//	  address: {rate: 600/min}
//	  login: {rate: 5/min, key: "field:email", count_only: [401]}
//	routes:
//	  "/": [address]
//	  "POST /login": [address, login]
//	  "/health": []
//
// Read it with [Load], and mount [Limits.Gate] once, with any adapter's Guard. To
// choose the routes in code instead, give [Limits.Registry] to the adapter's Named.
// Whatever a file cannot hold, such as a store, goes to Load in a [Code].
//
// Run [Limits.Watch] in a goroutine to apply each change to the file, or call
// [Limits.Reload]. A file is applied whole or not at all, and clients keep their counts.
//
// Load also reads the rate-limit node of an API gateway. [NewNode] builds one from
// values that are already decoded.
//
// [Examine] checks a file without running it, as "weir doctor" does, and [Schema] gives
// editors completion. Every setting is listed in docs/configuration.md.
package weirconfig
