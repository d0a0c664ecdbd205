module github.com/weir/weir/config

go 1.24

require (
	github.com/weir/weir/core v0.0.0-00010101000000-000000000000
	github.com/weir/weir/negotiate v0.0.0-00010101000000-000000000000
)

replace (
	github.com/weir/weir/core => ../core
	github.com/weir/weir/negotiate => ../negotiate
)
