package weirconfig_test

import (
	"context"
	"fmt"
	"log"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

func planOf(r weir.Request) string {
	plan, _ := r.Value("plan").(string) // set by the application's authentication
	return plan
}

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	limits, err := weirconfig.Load("testdata/limits.yaml", weirconfig.Code{Plan: planOf})
	if err != nil {
		log.Fatal(err)
	}
	go limits.Watch(ctx)

	for _, l := range limits.Registry().Limiters() {
		fmt.Println(l.Name(), l.Status().Rate)
	}
	// Output:
	// api 10/s burst 20, 1000/h
	// login 5/min
	// partner 500/min
}

func ExampleLoad_missingCode() {
	_, err := weirconfig.Load("testdata/limits.yaml", weirconfig.Code{})
	fmt.Println(err)
	// Output:
	// testdata/limits.yaml:9: limiter "api": plans needs Code.Plan, which the program does not supply
}

func ExampleLimits_Rate() {
	limits, err := weirconfig.Load("testdata/limits.yaml", weirconfig.Code{Plan: planOf})
	if err != nil {
		log.Fatal(err)
	}
	api, ctx := limits.Registry().MustGet("api"), context.Background()

	pro, err := limits.Rate("api", "pro")
	if err != nil {
		log.Fatal(err)
	}
	quota, err := api.User("42").At(pro).Peek(ctx)
	fmt.Println(quota.Limit, err)
	// Output: 200 <nil>
}

func ExampleNewNode() {
	limiter, findings := weirconfig.NewNode(map[string]any{"requests_per_second": 10, "key_by": "ip"})
	for _, f := range findings {
		fmt.Printf("%s; %s\n", f.Message, f.Fix)
	}
	fmt.Println(limiter.Status().Rate)
	// Output:
	// key_by is a legacy key, so it is ignored; write key_from: "header:NAME", or leave key_from out to key on the address
	// 10/s burst 10
}
