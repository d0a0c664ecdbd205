module github.com/weir/weir/prometheus

go 1.26.0

require (
	github.com/prometheus/client_golang v1.25.0
	github.com/weir/weir/core v0.0.0-00010101000000-000000000000
	github.com/weir/weir/negotiate v0.0.0-00010101000000-000000000000
)

replace (
	github.com/weir/weir/core => ../core
	github.com/weir/weir/negotiate => ../negotiate
)
