package weiradmin_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func TestUnblockLiftsABlockAndKeepsTheCounts(t *testing.T) {
	s := newSite(anyone)
	s.add("shared", weir.ByUser(), weir.WithStore(new(weirtest.Store)))
	for _, limiter := range []string{"by-user", "shared"} {
		ann, client := s.limits.MustGet(limiter).User("ann"), "&id=ann&limiter="+limiter
		take(t, ann, 2)
		until := s.clock.Now().Add(time.Hour).UTC()
		want(t, s.post("action=block&for=1h"+client), 200, `"blocked_until":"`+until.Format(time.RFC3339Nano))
		want(t, s.post("action=block&for=1m"+client), 200, "longer block")
		v := s.visit()
		want(t, v.find(t, "ann"), 200, limiter+"</strong>: blocked until "+until.Format("2 Jan 2006, 15:04:05 UTC"), "in 1 h.")

		w := v.press(t, "unblock")
		want(t, w, 200, "Unblocked on "+limiter+".", "2 used, 1 left")
		wantNo(t, w, "blocked until")
		want(t, s.post("action=unblock"+client), 200, "was not blocked")
		if n := take(t, ann, 3); n != 1 || !strings.Contains(s.log.String(), "action=unblock operator=operator-1 limiter="+limiter) {
			t.Errorf("%s: %d allowed, and the log is %s", limiter, n, s.log)
		}
	}
}

func TestABlockThatWaitsForTheStoreIsShown(t *testing.T) {
	s, store := newSite(anyone), new(weirtest.Store)
	s.add("shared", weir.ByUser(), weir.WithStore(store))
	wantNo(t, s.page(), "waiting for the store")
	store.Fail(errors.New("connection refused"))
	want(t, s.post("action=block&limiter=shared&id=ann&for=1h"), 503, "sends it when the store is back")
	want(t, s.page(), 200, "Changes waiting for the store: <strong>1<")
	want(t, send(s, "GET", "/", ""), 200, `"backlog":1,"backlog_dropped":0`)
}
