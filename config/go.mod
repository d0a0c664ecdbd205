module github.com/weir/weir/config

go 1.24

require (
	github.com/weir/weir/core v0.0.0-00010101000000-000000000000
	go.yaml.in/yaml/v3 v3.0.6
)

require (
	github.com/puzpuzpuz/xsync/v3 v3.5.1 // indirect
	github.com/weir/weir/negotiate v0.0.0-00010101000000-000000000000 // indirect
)

replace (
	github.com/weir/weir/core => ../core
	github.com/weir/weir/negotiate => ../negotiate
)
