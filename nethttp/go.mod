module github.com/weir/weir/nethttp

go 1.25

require (
	github.com/felixge/httpsnoop v1.1.0
	github.com/weir/weir/core v0.0.0-00010101000000-000000000000
)

require (
	github.com/puzpuzpuz/xsync/v3 v3.5.1 // indirect
	github.com/weir/weir/negotiate v0.0.0-00010101000000-000000000000 // indirect
)

replace (
	github.com/weir/weir/core => ../core
	github.com/weir/weir/negotiate => ../negotiate
)
