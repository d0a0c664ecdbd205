package main

import (
	"fmt"
	"log"

	weirconfig "github.com/weir/weir/config"
)

func main() {
	limits, err := weirconfig.Load("weir.yaml", weirconfig.Code{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(limits.Registry().MustGet("login").Status().Rate)
}
