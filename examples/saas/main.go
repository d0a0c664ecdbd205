// Saas is a small paid API with the limits that such a service needs: on
// anonymous traffic, on sign-ins, by plan and by cost, with one more on trial.
// It also serves metrics and the admin page. Start reading at limits.go.
//
//	go run ./examples/saas [-addr ADDR] [-redis ADDR]
//
// It prints commands to try. The admin password is ADMIN_PASSWORD, or else a
// random one that is printed at the start.
package main

import (
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	weirredis "github.com/weir/weir/redis"
)

const tour = `Listening on %[1]s. Try:

  # Five wrong passwords lock the account for a minute.
  for i in 1 2 3 4 5 6; do curl %[1]s/login -d name=ann -d password=guess; done
  # The free plan allows 10 a second, and the pro plan 100.
  curl -s -H 'Authorization: Bearer ann-token' '%[1]s/api/search?n=[1-12]'
  curl -s -H 'Authorization: Bearer bob-token' '%[1]s/api/search?n=[1-12]'
  # An export costs 10. The fourth in an hour would be refused by the limit on trial.
  curl -si -X POST -H 'Authorization: Bearer bob-token' '%[1]s/api/export?n=[1-4]'
  curl -s %[1]s/metrics | grep weir_decisions

The admin page is %[1]s/admin/ (user admin, password %[2]s).
`

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "the `address` to listen on")
	redisAddr := flag.String("redis", "", "the `host:port` of a Redis to share budgets in; without it they are in memory")
	flag.Parse()

	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatalf("-addr %q: %v", *addr, err)
	}
	log.Fatal(serve(listener, *redisAddr, os.Stdout))
}

func serve(listener net.Listener, redisAddr string, out io.Writer) error {
	var defaults []weir.Option
	if redisAddr != "" {
		if _, _, err := net.SplitHostPort(redisAddr); err != nil {
			return fmt.Errorf("-redis wants host:port: %w", err)
		}
		client := redis.NewClient(&redis.Options{Addr: redisAddr})
		defer client.Close()
		defaults = append(defaults, weir.WithStore(weirredis.New(client)))
	}

	password, shown := os.Getenv("ADMIN_PASSWORD"), "from ADMIN_PASSWORD"
	if password == "" {
		password = rand.Text()
		shown = password
	}
	server := &http.Server{Handler: routes(newLimits(defaults...), password), ReadTimeout: 10 * time.Second}
	fmt.Fprintf(out, tour, "http://"+listener.Addr().String(), shown)
	return server.Serve(listener)
}
