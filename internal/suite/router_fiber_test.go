package suite

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/compress"
	"github.com/gofiber/fiber/v3/middleware/cors"
	"github.com/gofiber/fiber/v3/middleware/logger"
	recoverer "github.com/gofiber/fiber/v3/middleware/recover"
	"github.com/valyala/fasthttp"

	weir "github.com/weir/weir/core"
	weirfiber "github.com/weir/weir/fiber"
)

type fiberRouter struct {
	*fiber.App
	errorHandler fiber.ErrorHandler
	handler      func() fasthttp.RequestHandler // ends the setting up of routes
}

// sentContext is the local in which ServeHTTP passes on its request's context.
type sentContext struct{}

func newFiber() router { return newFiberWith(fiber.Config{}) }

func newFiberWith(config fiber.Config) *fiberRouter {
	r := &fiberRouter{errorHandler: fiber.DefaultErrorHandler}
	config.ErrorHandler = func(c fiber.Ctx, err error) error { return r.errorHandler(c, err) }
	r.App = fiber.New(config)
	r.handler = sync.OnceValue(r.Handler)
	r.Use(func(c fiber.Ctx) error {
		if ctx, ok := c.Locals(sentContext{}).(context.Context); ok {
			c.SetContext(ctx)
		}
		return c.Next()
	})
	return r
}

// fiberCalls reuses buffers as a server does, so that a string kept from them goes bad.
var fiberCalls = sync.Pool{New: func() any { return new(fasthttp.RequestCtx) }}

// ServeHTTP hands r to Fiber unparsed, so a case may send what no client would.
func (r *fiberRouter) ServeHTTP(w http.ResponseWriter, sent *http.Request) {
	c := fiberCalls.Get().(*fasthttp.RequestCtx)
	defer fiberCalls.Put(c)
	c.Init(new(fasthttp.Request), net.TCPAddrFromAddrPort(netip.MustParseAddrPort(sent.RemoteAddr)), nil)
	c.SetUserValue(sentContext{}, sent.Context())
	c.Request.Header.SetMethod(sent.Method)
	c.Request.Header.SetHost(sent.Host)
	c.Request.SetRequestURI(sent.RequestURI)
	for name, lines := range sent.Header {
		for _, line := range lines {
			c.Request.Header.Add(name, line)
		}
	}
	_, _ = io.Copy(c.Request.BodyWriter(), sent.Body)

	r.handler()(c)

	for name, line := range c.Response.Header.All() {
		w.Header().Add(string(name), string(line))
	}
	w.WriteHeader(c.Response.StatusCode())
	_, _ = w.Write(c.Response.Body())
	c.ResetUserValues()
	c.Response.Reset()
}

// serve runs Fiber's own server until socket is closed.
func (r *fiberRouter) serve(socket net.Listener) {
	r.handler()
	go func() { _ = r.Server().Serve(socket) }()
}

// A fiberWriter lets a case write Fiber's response as it would another router's.
type fiberWriter struct {
	fiber.Ctx
	header http.Header
}

func (w fiberWriter) Header() http.Header    { return w.header }
func (w fiberWriter) WriteHeader(status int) { w.Status(status) }

func runInFiber(c fiber.Ctx, h handler) error {
	w, response := fiberWriter{c, http.Header{}}, &c.Response().Header
	for name, line := range response.All() {
		w.header.Add(string(name), string(line))
	}
	err := h(&call{
		w:       w,
		request: func() weir.Request { return weirfiber.Request(c) },
		setUser: func(id string) { weirfiber.SetUser(c, id) },
		set:     func(key string, value any) { c.Locals(key, value) },
	})
	for name, lines := range w.header {
		response.Del(name)
		for _, line := range lines {
			response.Add(name, line)
		}
	}
	return err
}

func (*fiberRouter) throttle(limit int, per time.Duration, opts ...weir.Option) layer {
	return weirfiber.Throttle(limit, per, opts...)
}
func (*fiberRouter) limit(ls ...*weir.Limiter) layer { return weirfiber.Limit(ls...) }
func (*fiberRouter) gate(g *weir.Gate) layer         { return weirfiber.Guard(g) }
func (*fiberRouter) named(reg *weir.Registry, names ...string) layer {
	return weirfiber.Named(reg, names...)
}

func (*fiberRouter) before(fn func(*call)) layer {
	return func(c fiber.Ctx) error {
		_ = runInFiber(c, func(c *call) error { fn(c); return nil })
		return c.Next()
	}
}

func (*fiberRouter) logger(log func(int)) layer {
	return logger.New(logger.Config{
		Stream: io.Discard,
		Format: "${status}",
		Done:   func(c fiber.Ctx, _ []byte) { log(c.Response().StatusCode()) },
	})
}

func (*fiberRouter) recoverer() layer { return recoverer.New() }
func (*fiberRouter) cors() layer      { return cors.New(cors.Config{AllowOrigins: []string{origin}}) }
func (*fiberRouter) gzip(int) layer   { return compress.New() }

func (r *fiberRouter) use(layers ...layer) {
	for _, l := range layers {
		r.Use(l)
	}
}

func (r *fiberRouter) handle(pattern string, h handler, layers ...layer) {
	chain := append(as[any](layers), func(c fiber.Ctx) error { return runInFiber(c, h) })
	r.All(colons.Replace(pattern), chain[0], chain[1:]...)
}

func fiberAnswer(c fiber.Ctx, err error, h errorHandler) error {
	status, body := h(err)
	if status == 0 {
		return nil
	}
	c.Set(handlerHeader, "yes")
	return c.Status(status).JSON(body)
}

func (r *fiberRouter) onError(h errorHandler) {
	r.errorHandler = func(c fiber.Ctx, err error) error { return fiberAnswer(c, err, h) }
}

func (*fiberRouter) catch(h errorHandler) layer {
	return func(c fiber.Ctx) error {
		if err := c.Next(); err != nil {
			return fiberAnswer(c, err, h)
		}
		return nil
	}
}
