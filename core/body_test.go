package weir_test

import (
	"net/http"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func TestThePageGivesACloseWaitThatIsNeverEarly(t *testing.T) {
	for wait, want := range map[time.Duration]string{
		ms:                        "1 second",
		119 * time.Second:         "119 seconds",
		119*time.Second + ms:      "2 minutes",
		121 * time.Second:         "2 minutes and 1 second",
		2*time.Hour - time.Second: "119 minutes and 59 seconds",
		2*time.Hour + time.Second: "2 hours and 1 minute",
		5*time.Hour - time.Second: "5 hours",
		2*day + 61*time.Minute:    "2 days and 2 hours",
		3*day - time.Second:       "3 days",
		36525 * day:               "36525 days",
	} {
		l, _ := limiter(t, weir.Window(1e9, time.Minute))
		r := request(public, "Accept", "text/html")
		check(t, l.Actor(r).Block(t.Context(), wait))
		w := serve(r, http.StatusOK, l)
		mentions(t, w.Body, "<strong>"+want+"</strong>")
		weirtest.AssertRefused(t, w.Result(), wait)
	}
}
