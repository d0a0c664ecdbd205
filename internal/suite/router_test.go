package suite

import (
	"errors"
	"net/http"
	"time"

	weir "github.com/weir/weir/core"
)

var routers = []struct {
	name string
	new  func() router
}{
	{"nethttp", newHTTP},
	{"chi", newChi},
	{"gin", newGin},
	{"echo", newEcho},
	{"echov5", newEcho5},
	{"fiber", newFiber},
}

// A layer is middleware in the type of the router that made it.
type layer any

// A router is an adapter with its router, behind one face.
type router interface {
	http.Handler

	throttle(limit int, per time.Duration, opts ...weir.Option) layer
	limit(limiters ...*weir.Limiter) layer
	named(reg *weir.Registry, names ...string) layer
	gate(g *weir.Gate) layer // the adapter's Guard

	// before runs fn and then the rest of the chain.
	before(fn func(*call)) layer
	// logger reports the status as the router's usual logger sees it.
	logger(log func(status int)) layer
	recoverer() layer
	cors() layer
	// gzip compresses bodies from minLength up, where the router can be told so.
	gzip(minLength int) layer

	// use mounts layers at the root. It comes before any handle.
	use(layers ...layer)
	// handle routes every method. A parameter in pattern is written {id}.
	handle(pattern string, h handler, layers ...layer)
}

// An errorRouter has a path along which errors reach a central handler.
type errorRouter interface {
	// onError sets the outermost error handler. It comes before any use.
	onError(h errorHandler)
	// catch runs an error handler at its own place in the chain.
	catch(h errorHandler) layer
}

// An errorHandler's status and body are sent as JSON and flushed, with no check
// on whether a response has been written. A status of 0 writes nothing.
type errorHandler func(err error) (status int, body string)

// A handler's error takes the router's error path. With none, it is a 401.
type handler func(*call) error

var errBadPassword = errors.New("bad password")

// A call is one request inside a router.
type call struct {
	w       http.ResponseWriter
	request func() weir.Request
	setUser func(id string)
	// set stores a value in the router's context, or with none in the request's.
	set func(key string, value any)
}

func as[M any](layers []layer) []M {
	typed := make([]M, len(layers))
	for i, l := range layers {
		typed[i] = l.(M)
	}
	return typed
}
