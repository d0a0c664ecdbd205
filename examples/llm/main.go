// Llm is a gateway that sells a language model by the token, in OpenAI's dialect.
// It limits requests and tokens a minute, open streams, and the monthly budgets of
// each key and its organisation. It writes invoices and takes top-ups. The model is
// a built-in fake. Start reading at limits.go, and then books.go.
//
//	go run ./examples/llm [-addr ADDR] [-store URL] [-books FILE]
//
// It prints commands to try. The quotas are kept in llm.db, a SQLite file in the
// current folder, unless -store names another file, PostgreSQL or Redis. The charges
// are kept in books.db.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	weir "github.com/weir/weir/core"
)

const tour = `Listening on %[1]s. Try:

  ask() { curl -sN %[1]s/v1/chat/completions -H "Authorization: Bearer $1" \
    -d '{"messages":[{"role":"user","content":"Hello"}],"stream":true,"max_tokens":'$2'}' $3; }

  # A stream, with its headers.
  ask sk-acme-web 3 -i
  # The fifth stream at once is refused. The others overspend the minute's tokens.
  (for i in 1 2 3 4 5; do ask sk-acme-web 4000 | grep -e DONE -e error & done; wait)
  ask sk-acme-web 3 -i
  # A trial key has 1,000 tokens a month, and its organisation 1,500 over all keys.
  for key in one one two two; do ask sk-trial-$key 900 | grep -e DONE -e error; done
  curl -s %[1]s/usage -H 'Authorization: Bearer sk-trial-two'
  # The log has warned of that once. A payment that is delivered twice tops it up once.
  office() { curl -s %[1]s/office/"$@" -H 'Authorization: Bearer sk-office'; }
  for i in 1 2; do office payments -d '{"id":"pay-1","customer":"trial","tokens":500}'; done
  office invoices/trial; office heaviest
  # Restart the gateway, and the month's tokens are still spent.

`

// longestRequest bounds how long a client that stops reading holds a place, or a shutdown.
const longestRequest = time.Minute

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "the `address` to listen on")
	storeURL := flag.String("store", "sqlite:llm.db", "the `URL` at which quotas are kept: "+storeKinds)
	booksPath := flag.String("books", "books.db", "the SQLite `file` in which charges are kept")
	flag.Parse()

	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatalf("-addr %q: %v", *addr, err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	store, connection, err := openStore(ctx, *storeURL)
	if err != nil {
		log.Fatalf("-store: %v", err)
	}
	b, err := openBooks(ctx, *booksPath, slog.Default())
	if err != nil {
		log.Fatalf("-books %q: %v", *booksPath, err)
	}
	fmt.Printf(tour, "http://"+listener.Addr().String())
	err = serve(ctx, listener, newLimits(b, weir.WithStore(store)), b, fakeModel)
	if err := errors.Join(err, connection.Close(), b.db.Close()); err != nil {
		log.Fatal(err)
	}
}

// serve runs until ctx ends and the open streams have finished.
func serve(ctx context.Context, listener net.Listener, limits *weir.Registry, b books, generate model) error {
	server := &http.Server{Handler: routes(limits, b, generate), ReadTimeout: 10 * time.Second, WriteTimeout: longestRequest}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	// Streams settle as they end, so Flush comes after Shutdown.
	ctx, cancel := context.WithTimeout(context.Background(), longestRequest+10*time.Second)
	defer cancel()
	return errors.Join(err, server.Shutdown(ctx), limits.Flush(ctx))
}
