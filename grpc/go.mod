module github.com/weir/weir/grpc

go 1.26.0

require (
	github.com/weir/weir/core v0.0.0-00010101000000-000000000000
	github.com/weir/weir/negotiate v0.0.0-00010101000000-000000000000
)

require (
	github.com/puzpuzpuz/xsync/v3 v3.5.1 // indirect
	golang.org/x/net v0.60.0 // indirect
	golang.org/x/sys v0.48.0 // indirect
	golang.org/x/text v0.42.0 // indirect
	google.golang.org/genproto/googleapis/rpc v0.0.0-20261208174415-ec42e8b014cb // indirect
	google.golang.org/grpc v1.85.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace (
	github.com/weir/weir/core => ../core
	github.com/weir/weir/negotiate => ../negotiate
)
