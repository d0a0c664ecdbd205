// Command gateway puts a rate-limit node before a reverse proxy.
//
//	go run ./examples/gateway -config FILE -upstream URL -addr ADDR
//
// With no flags it runs a built-in node and upstream. It shows how to embed a node
// in a gateway of your own; for a finished proxy, use weir serve, which reads the same file.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/signal"
	"syscall"
	"time"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

func main() {
	config := flag.String("config", "", "the node's YAML `file`, reloaded when it changes (default: a built-in node)")
	upstream := flag.String("upstream", "", "the `URL` that gets allowed requests (default: a built-in server)")
	addr := flag.String("addr", "127.0.0.1:8080", "the `address` to listen on")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; give the file as -config FILE", flag.Arg(0))
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, *config, *upstream, *addr, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, config, upstream, addr string, out io.Writer) error {
	node, err := loadNode(ctx, config)
	if err != nil {
		return err
	}
	if upstream == "" {
		builtIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintln(w, "Hello from the upstream.")
		}))
		defer builtIn.Close()
		upstream = builtIn.URL
	}
	target, err := url.Parse(upstream)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return fmt.Errorf("-upstream %q: want a URL such as http://127.0.0.1:3000", upstream)
	}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.SetXForwarded()
	}}
	server := &http.Server{Handler: weirhttp.Limit(node)(proxy), ReadHeaderTimeout: 10 * time.Second}

	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Limiting %s to %v by %s. Try:\n", target.Redacted(), node.Status().Rate, node.Status().Key)
	fmt.Fprintf(out, "  curl -i 'http://%s/?[1-4]'\n", listener.Addr())
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func loadNode(ctx context.Context, path string) (*weir.Limiter, error) {
	if path == "" {
		node, _ := weirconfig.NewNode(map[string]any{"requests_per_second": 1, "burst": 3, "key_from": "header:x-api-key"})
		return node, nil
	}
	limits, err := weirconfig.Load(path, weirconfig.Code{})
	if err != nil {
		return nil, err
	}
	node, err := limits.Registry().Get(weirconfig.NodeName)
	if err != nil {
		return nil, fmt.Errorf(`%s: want a node, with "type: rate-limit", not a list of limiters`, path)
	}
	go limits.Watch(ctx)
	return node, nil
}
