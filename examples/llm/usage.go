package main

import (
	"log/slog"
	"net/http"
	"time"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

type standing struct {
	Limit     int       `json:"limit"`
	Used      int       `json:"used"`
	Remaining int       `json:"remaining"`
	ResetAt   time.Time `json:"reset_at"`
}

// usage tells the caller where they stand under each limit.
func usage(limits *weir.Registry) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		report := map[string]standing{}
		for _, limiter := range limits.Limiters() {
			current, err := limiter.Actor(weirhttp.Request(r)).Usage(r.Context())
			if err != nil {
				slog.Warn("reading usage", "error", err)
				unavailable(w, weirhttp.Request(r))
				return
			}
			rate := current.Rates[0] // no limiter here joins rates
			report[limiter.Name()] = standing{rate.Limit, rate.Used, rate.Remaining, rate.ResetAt}
		}
		writeJSON(w, http.StatusOK, report)
	}
}
