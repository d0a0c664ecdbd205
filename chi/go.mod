module github.com/weir/weir/chi

go 1.25

require (
	github.com/go-chi/chi/v5 v5.5.0
	github.com/weir/weir/core v0.0.0-00010101000000-000000000000
	github.com/weir/weir/nethttp v0.0.0-00010101000000-000000000000
)

require (
	github.com/felixge/httpsnoop v1.1.0 // indirect
	github.com/puzpuzpuz/xsync/v3 v3.5.1 // indirect
	github.com/weir/weir/negotiate v0.0.0-00010101000000-000000000000 // indirect
)

replace (
	github.com/weir/weir/core => ../core
	github.com/weir/weir/negotiate => ../negotiate
	github.com/weir/weir/nethttp => ../nethttp
)
