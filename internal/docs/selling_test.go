package docs_test

import (
	"context"
	"fmt"
	"time"

	weir "github.com/weir/weir/core"
)

func runMetered(ctx context.Context, customer weir.Actor, work func() (tokens int)) error {
	d, err := customer.Acquire(ctx, 100)
	if err != nil {
		return err
	}
	defer func() { _ = customer.Release(ctx, d) }() // one that fails is sent again later
	return customer.Settle(ctx, d, work())
}

func Example_meteredJob() {
	ctx := context.Background()
	customer := weir.MustNew(weir.Window(10_000, time.Hour).And(weir.InFlight(1))).Key("acme")
	fmt.Println(runMetered(ctx, customer, func() int { return 3000 }))
	usage, err := customer.Usage(ctx)
	fmt.Println(usage.Rates[0].Used, usage.Rates[1].Used, err)
	// Output:
	// <nil>
	// 3000 0 <nil>
}
