module github.com/weir/weir/negotiate

go 1.21
