module github.com/weir/weir/examples

go 1.26.0

require (
	github.com/weir/weir/admin v0.0.0-00010101000000-000000000000
	github.com/weir/weir/chi v0.0.0-00010101000000-000000000000
	github.com/weir/weir/config v0.0.0-00010101000000-000000000000
	github.com/weir/weir/core v0.0.0-00010101000000-000000000000
	github.com/weir/weir/echo v0.0.0-00010101000000-000000000000
	github.com/weir/weir/echov5 v0.0.0-00010101000000-000000000000
	github.com/weir/weir/gin v0.0.0-00010101000000-000000000000
	github.com/weir/weir/negotiate v0.0.0-00010101000000-000000000000
	github.com/weir/weir/nethttp v0.0.0-00010101000000-000000000000
	github.com/weir/weir/prometheus v0.0.0-00010101000000-000000000000
	github.com/weir/weir/redis v0.0.0-00010101000000-000000000000
)

replace (
	github.com/weir/weir/admin => ../admin
	github.com/weir/weir/chi => ../chi
	github.com/weir/weir/config => ../config
	github.com/weir/weir/core => ../core
	github.com/weir/weir/echo => ../echo
	github.com/weir/weir/echov5 => ../echov5
	github.com/weir/weir/gin => ../gin
	github.com/weir/weir/negotiate => ../negotiate
	github.com/weir/weir/nethttp => ../nethttp
	github.com/weir/weir/prometheus => ../prometheus
	github.com/weir/weir/redis => ../redis
)
