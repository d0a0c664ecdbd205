module github.com/weir/weir/redis

go 1.26.0

require (
	github.com/redis/go-redis/v9 v9.24.0
	github.com/weir/weir/core v0.0.0-00010101000000-000000000000
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/puzpuzpuz/xsync/v3 v3.5.1 // indirect
	github.com/weir/weir/negotiate v0.0.0-00010101000000-000000000000 // indirect
	go.uber.org/atomic v1.12.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace (
	github.com/weir/weir/core => ../core
	github.com/weir/weir/negotiate => ../negotiate
)
