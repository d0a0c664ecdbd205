module github.com/weir/weir/internal

go 1.26.0

require (
	github.com/chromedp/chromedp v0.24.0
	github.com/didip/tollbooth/v8 v8.0.1
	github.com/gin-contrib/cors v1.7.7
	github.com/gin-contrib/gzip v1.2.6
	github.com/gin-gonic/gin v1.12.0
	github.com/go-chi/chi/v5 v5.5.0
	github.com/go-chi/cors v1.2.2
	github.com/go-chi/httprate v0.16.1
	github.com/go-chi/jwtauth/v5 v5.3.3
	github.com/go-redis/redis_rate/v10 v10.0.1
	github.com/golang-jwt/jwt/v5 v5.3.1
	github.com/labstack/echo-jwt/v4 v4.4.0
	github.com/labstack/echo-jwt/v5 v5.0.2
	github.com/labstack/echo/v4 v4.16.6
	github.com/labstack/echo/v5 v5.4.7
	github.com/realclientip/realclientip-go v1.0.0
	github.com/redis/go-redis/v9 v9.24.0
	github.com/santhosh-tekuri/jsonschema/v6 v6.0.3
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
	github.com/sethvargo/go-limiter v1.1.0
	github.com/throttled/throttled/v2 v2.15.0
	github.com/ulule/limiter/v3 v3.11.2
	golang.org/x/time v0.16.0
	pgregory.net/rapid v1.3.0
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
