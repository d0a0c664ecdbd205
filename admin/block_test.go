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
		want(t, s.post("action=lookup"+client, html...), 200, "blocked until <strong>"+until.Format("2 Jan 2006, 15:04:05 UTC"), "in 1 h.")

		w := s.post("action=unblock"+client, html...)
		want(t, w, 200, "Unblocked <code>", "1 of 3")
		wantNo(t, w, "blocked until")
		w = s.post("action=unblock"+client, html...)
		want(t, w, 200, "was not blocked")
		wantNo(t, w, "Unblocked")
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
	w := s.post("action=block&limiter=shared&id=ann&for=1h", html...)
	want(t, w, 503, "sends it when the store is back", "Changes waiting for the store: <strong>1<")
	wantNo(t, w, "(weir:")
	want(t, send(s, "GET", "/", ""), 200, `"backlog":1,"backlog_dropped":0`)
}
