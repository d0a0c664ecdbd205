package serve

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/weir/weir/cmd/internal/model"
	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

// newInquiryLimiter keeps one key's questions from loading the store. They pass no route,
// since a customer who has nothing left must still be told so.
func newInquiryLimiter() *weir.Limiter {
	return weir.MustNew(weir.Bucket(10, time.Second, 100), weir.By(func(weir.Request) string { return "" }))
}

// A limiterUsage is part of the answer at usage_path. Programs read it, so fields may only be added.
type limiterUsage struct {
	Name  string      `json:"name"`
	Unit  string      `json:"unit,omitempty"`
	Rates []rateUsage `json:"rates"`
}

type rateUsage struct {
	Rate      string    `json:"rate"`
	Limit     int       `json:"limit"`
	Used      int       `json:"used"`
	Remaining int       `json:"remaining"`
	ResetsAt  time.Time `json:"resets_at,omitzero"`
}

func (f *front) answerUsage(w http.ResponseWriter, r *http.Request, file weirconfig.View) {
	limiters, key := file.Accounts(r)
	if key == "" {
		refuse(w, file, unknownKey)
		return
	}
	if d, _ := f.inquiry.Key(key).Take(r.Context(), 1); !d.Allowed { // in memory, it cannot fail
		refuse(w, file, &model.Refusal{Status: http.StatusTooManyRequests, Message: "Too many requests."})
		return
	}
	var answer struct {
		Limiters []limiterUsage `json:"limiters"`
	}
	for _, l := range limiters {
		usage, err := l.Actor(weir.NewRequest(r, nil)).Usage(r.Context())
		if err != nil {
			refuse(w, file, storeIsDown)
			return
		}
		described := limiterUsage{Name: l.Name(), Unit: l.Status().Meter, Rates: []rateUsage{}}
		for _, u := range usage.Rates {
			rate := rateUsage{Rate: u.Rate.String(), Limit: u.Limit, Used: u.Used, Remaining: u.Remaining}
			if u.ResetAt.After(usage.At) {
				rate.ResetsAt = u.ResetAt.Round(time.Second)
			}
			described.Rates = append(described.Rates, rate)
		}
		answer.Limiters = append(answer.Limiters, described)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(answer) // it fails only if the client has gone
}
