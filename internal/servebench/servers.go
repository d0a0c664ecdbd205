package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

// Each limit counts every request and refuses none.
const (
	limits = `
defaults: {trusted_proxies: 0}
limiters:
  address: {rate: 1000000/s burst 1000000}
  login: {rate: 5/min}
routes: {"/": [address], "POST /login": [address, login], "/api/": [address], "/health": []}
`
	limitReq = "limit_req zone=address burst=1000000 nodelay;"
)

// nginxFile takes any further directives, the address to listen on, and the location.
const nginxFile = `
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	uwsgi_temp_path uwsgi;
	scgi_temp_path scgi;
	keepalive_requests 1000000;
	limit_req_zone $binary_remote_addr zone=address:1m rate=1000000r/s;
	%s
	proxy_http_version 1.1;
	proxy_set_header Connection "";
	proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
	server { listen %s; location / { %s } }
}
`

type proxy struct{ name, addr string }

// servers are all that one run has started. After a failure, which is kept in err,
// nothing more starts.
type servers struct {
	dir   string
	stops []func()
	err   error
}

// start returns the proxies, with the bare one first.
func (s *servers) start(weir string) ([]proxy, error) {
	file, err := s.save("limits.yaml", limits)
	if err != nil {
		return nil, err
	}
	app := s.nginx("", `return 200 "ok";`)
	upstream := "upstream app { server " + app + "; keepalive 64; keepalive_requests 1000000; }"
	proxies := []proxy{
		{"`httputil.ReverseProxy`, bare", s.reverseProxy(app, nil)},
		{"`httputil.ReverseProxy`, with a `BufferPool`", s.reverseProxy(app, new(bufferPool))},
		{"`weir serve`", s.program(func(addr string) *exec.Cmd {
			cmd := exec.Command(weir, "serve", "-addr", addr, "-upstream", "http://"+app, file)
			cmd.Env = append(cmd.Environ(), "WEIR_STORE=")
			return cmd
		})},
		{"nginx, one worker", s.nginx(upstream, "proxy_pass http://app;")},
		{"nginx, one worker, with `limit_req`", s.nginx(upstream, limitReq+" proxy_pass http://app;")},
	}
	return proxies, s.err
}

func (s *servers) close() {
	for _, stop := range s.stops {
		stop()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *servers) save(name, content string) (string, error) {
	path := filepath.Join(s.dir, name)
	return path, os.WriteFile(path, []byte(content), 0o600)
}

func (s *servers) reverseProxy(app string, buffers httputil.BufferPool) string {
	p := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: app})
	// With the default of two, it would spend its time connecting, and be too easy to beat.
	p.Transport, p.BufferPool = &http.Transport{MaxIdleConnsPerHost: 1024}, buffers
	p.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		if w.WriteHeader(http.StatusBadGateway); !errors.Is(err, context.Canceled) { // wrk ends by hanging up
			log.Print(err)
		}
	}
	server := httptest.NewServer(p)
	s.stops = append(s.stops, server.Close)
	return server.Listener.Addr().String()
}

type bufferPool struct{ pool sync.Pool }

type buffer = [32 << 10]byte

func (p *bufferPool) Put(b []byte) { p.pool.Put((*buffer)(b)) }

func (p *bufferPool) Get() []byte {
	if b, ok := p.pool.Get().(*buffer); ok {
		return b[:]
	}
	return new(buffer)[:]
}

func (s *servers) nginx(directives, location string) string {
	return s.program(func(addr string) *exec.Cmd {
		file, err := s.save(fmt.Sprint(len(s.stops), ".conf"), fmt.Sprintf(nginxFile, directives, addr, location))
		s.err = err
		return exec.Command("nginx", "-p", s.dir, "-c", file)
	})
}

// program runs a command that listens on the address that it is given.
func (s *servers) program(command func(addr string) *exec.Cmd) (addr string) {
	if s.err != nil {
		return ""
	}
	free := httptest.NewUnstartedServer(nil)
	addr = free.Listener.Addr().String()
	free.Close()
	cmd := command(addr)
	cmd.Stderr = os.Stderr
	if s.err == nil {
		s.err = cmd.Start()
	}
	if s.err != nil {
		return ""
	}
	s.stops = append(s.stops, func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", addr); err == nil {
			s.err = conn.Close()
			return addr
		}
	}
	s.err = fmt.Errorf("%s is not listening on %s", cmd.Path, addr)
	return ""
}
