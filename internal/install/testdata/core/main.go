package main

import (
	"context"
	"fmt"
	"log"
	"time"

	weir "github.com/weir/weir/core"
)

func main() {
	limiter := weir.MustNew(weir.Window(1, time.Hour))
	for range 2 {
		d, err := limiter.Key("job").Take(context.Background(), 1)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(d.Allowed, " ")
	}
}
