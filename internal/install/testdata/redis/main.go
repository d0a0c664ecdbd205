package main

import (
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	weirredis "github.com/weir/weir/redis"
)

func main() {
	// No decision is asked for, so nothing connects.
	store := weirredis.New(redis.NewClient(&redis.Options{Network: "unix", Addr: "unused.sock"}))
	limiter := weir.MustNew(weir.Window(1, time.Hour), weir.WithName("api"), weir.WithStore(store))
	fmt.Println("shared:", limiter.Status().Shared)
}
