package weirredis_test

import (
	"context"
	"log"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	weirredis "github.com/weir/weir/redis"
)

func Example() {
	client := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
	limits := weir.NewRegistry(weir.WithStore(weirredis.New(client)))
	limits.For("api").Limit(1000).Every(time.Hour).ByUser().MustRegister()
}

func Example_failurePolicy() {
	client := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
	limits := weir.NewRegistry(weir.WithStore(weirredis.New(client)))

	limits.For("sms").Limit(5).Every(time.Hour).ByUser().
		With(weir.WithFailure(weir.FailClosed), weir.WithStoreTimeout(250*time.Millisecond)).
		MustRegister()
}

func Example_shutdown() {
	client := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
	defer client.Close()
	limits := weir.NewRegistry(weir.WithStore(weirredis.New(client)))

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := limits.Flush(ctx); err != nil {
		log.Print(err)
	}
}

func ExampleWithPrefix() {
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{"localhost:7000", "localhost:7001"}})
	store := weirredis.New(client, weirredis.WithPrefix("staging:weir:"))
	weir.MustNew(weir.Bucket(10, time.Second, 20), weir.WithName("search"), weir.WithStore(store))
}
