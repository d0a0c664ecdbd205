package weir_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func ExampleWindow() {
	clock := weirtest.NewClock()
	client := weir.MustNew(weir.Window(2, time.Minute), weir.WithClock(clock.Now)).Key("ann")

	for _, pause := range []time.Duration{0, 20 * time.Second, 25 * time.Second, 15 * time.Second} {
		clock.Advance(pause)
		d, _ := client.Take(context.Background(), 1)
		fmt.Println(d.Allowed, d.RetryAfter)
	}
	// Output:
	// true 0s
	// true 0s
	// false 15s
	// true 0s
}

func ExampleRate_And() {
	rate := weir.Bucket(10, time.Second, 20).And(weir.Window(1000, time.Hour))
	fmt.Println(rate)
	// Output: 10/s burst 20, 1000/h
}

func ExampleParseRate() {
	fmt.Println(weir.ParseRate("100 per 15 minutes"))
	// Output: 100/15m <nil>
}

func ExampleNew() {
	_, err := weir.New(weir.Window(5, time.Minute), weir.WithTrustedProxies(-1))
	fmt.Println(err)
	// Output: weir: WithTrustedProxies(-1): the count must be from 0 to 64
}

func ExampleActor_Wait() {
	mail := weir.MustNew(weir.Bucket(100, time.Second, 1))

	for _, to := range []string{"a@example.com", "b@example.com"} {
		if err := mail.Key("outbox").Wait(context.Background(), 1); err != nil {
			log.Fatal(err)
		}
		fmt.Println("sent to", to)
	}
	// Output:
	// sent to a@example.com
	// sent to b@example.com
}

func ExampleActor_Refund() {
	ctx := context.Background()
	customer := weir.MustNew(weir.Window(3, time.Hour)).User("42")

	export, _ := customer.Take(ctx, 3)
	if err := customer.Refund(ctx, export); err != nil { // the export failed
		log.Fatal(err)
	}
	d, _ := customer.Peek(ctx)
	fmt.Println(d.Remaining)
	// Output: 3
}

func ExampleRegistry() {
	limits := weir.NewRegistry(weir.WithTrustedProxies(1))
	limits.For("api").Limit(1000).Every(time.Hour).ByUser().MustRegister()
	limits.For("search").Rate(weir.Bucket(5, time.Second, 20)).MustRegister()

	for _, l := range limits.Limiters() {
		fmt.Println(l.Name(), l.Status().Rate, "by", l.Status().Key)
	}
	// Output:
	// api 1000/h by user
	// search 5/s burst 20 by ip
}

func ExampleRegistry_Doctor() {
	limits := weir.NewRegistry()
	limits.For("login").Limit(5).Every(time.Minute)

	for _, f := range limits.Doctor() {
		fmt.Printf("%s %s: %s\n", f.Limiter, f.Code, f.Fix)
	}
	// Output: login never-registered: end the definition with .MustRegister()
}

// The whole of an adapter, for handlers that return their status.
func ExampleGate() {
	gate := weir.NewGate(weir.MustNew(weir.Window(1, time.Minute)))
	handle := func(http.ResponseWriter, *http.Request) (status int) { return http.StatusOK }

	server := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pending, refusal := gate.Check(w.Header(), weir.NewRequest(r, nil))
		if refusal != nil {
			refusal.Write(w)
			return
		}
		var status int
		if pending != nil {
			defer func() { pending.Settle(status) }()
		}
		status = handle(w, r)
		w.WriteHeader(status)
	})

	client := weirtest.NewClient()
	fmt.Println(client.Get(server, "/").StatusCode, client.Get(server, "/").StatusCode)
	// Output: 200 429
}
