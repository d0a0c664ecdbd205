package weiradmin_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"time"

	weiradmin "github.com/weir/weir/admin"
	weir "github.com/weir/weir/core"
)

func Example() {
	limits := weir.NewRegistry()
	mux := http.NewServeMux()

	mux.Handle("/admin/", weiradmin.New(limits, weiradmin.BasicAuth("support", os.Getenv("ADMIN_PASSWORD"))))
}

type staffKey struct{}

func ExampleAuthorize() {
	limits := weir.NewRegistry()

	admin := weiradmin.New(limits, func(r *http.Request) (operator string, err error) {
		name, ok := r.Context().Value(staffKey{}).(string) // set by your own sign-in middleware
		if !ok {
			return "", errors.New("not staff")
		}
		return name, nil
	})
	http.Handle("/admin/", admin)
}

func ExampleWithCustomers() {
	limits := weir.NewRegistry()
	authorize := weiradmin.BasicAuth("support", os.Getenv("ADMIN_PASSWORD"))

	admin := weiradmin.New(limits, authorize, weiradmin.WithCustomers(func(context.Context) ([]weiradmin.Customer, error) {
		return []weiradmin.Customer{{ID: "4821", Name: "Acme Ltd", Plan: "pro"}}, nil // from your database
	}))
	http.Handle("/admin/", admin)
}

func ExampleWithLookup() {
	limits := weir.NewRegistry()
	authorize := weiradmin.BasicAuth("support", os.Getenv("ADMIN_PASSWORD"))
	rateOf := func(context.Context, string) (weir.Rate, error) { return weir.Window(100, time.Second), nil }

	admin := weiradmin.New(limits, authorize, weiradmin.WithLookup(func(ctx context.Context, c *weiradmin.Client) (err error) {
		switch {
		case c.Limiter == "api" && c.Kind == weiradmin.User:
			c.Rate, err = rateOf(ctx, c.ID)
		case c.Limiter == "login":
			c.ID = strings.ToLower(c.ID) // as its key function does
		}
		return err
	}))
	http.Handle("/admin/", admin)
}
