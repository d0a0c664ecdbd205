package serve

import (
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/cmd/internal/model"
	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

// refuse answers a request that no limiter has judged.
func refuse(w http.ResponseWriter, file weirconfig.View, refusal *model.Refusal) {
	switch refusal.Status {
	case http.StatusUnauthorized:
		w.Header().Set("Www-Authenticate", "Bearer")
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	refusal.Write(w, file.ModelServer())
}

var storeIsDown = &model.Refusal{Status: http.StatusServiceUnavailable, Message: "The usage cannot be checked just now. Try again shortly."}

// forModelSDKs has the limiters refuse in the shape that those read.
var forModelSDKs = []weir.Option{
	weir.WithUnavailableResponder(func(w http.ResponseWriter, _ weir.Request) { storeIsDown.Write(w, true) }),
	weir.WithResponder(func(w http.ResponseWriter, _ weir.Request, d weir.Decision) { explain(d).Write(w, true) }),
}

func explain(d weir.Decision) *model.Refusal {
	r := &model.Refusal{Status: http.StatusTooManyRequests, Code: model.QuotaSpent}
	switch d.Reason() {
	case weir.ReasonUnknownKey:
		return unknownKey
	case weir.ReasonQuota:
		r.Message = fmt.Sprintf("Your quota has %d left, which is too little for this request.", d.Remaining)
	case weir.ReasonCost:
		r.Message = fmt.Sprintf("This request may cost more than your limit of %d. Shorten it, or lower its maximum of output tokens.", d.Limit)
	case weir.ReasonDenied:
		r.Message = "This key may make no requests."
	case weir.ReasonInFlight:
		r.Code, r.Message = "", "Too many requests are in progress."
	default:
		r.Code, r.Message = "", "Too many requests."
	}
	if d.RetryAfter > 0 {
		r.Message += fmt.Sprintf(" Try again in %v.", (d.RetryAfter + time.Second - 1).Truncate(time.Second))
	}
	return r
}
