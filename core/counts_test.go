package weir_test

import (
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestCountsStatusFollowsWithCountOnly(t *testing.T) {
	all := weir.MustNew(weir.Window(1, time.Second))
	failures := weir.MustNew(weir.Window(1, time.Second), weir.WithCountOnly(func(status int) bool { return status == 401 }))
	if !all.CountsStatus(200) || failures.CountsStatus(200) || !failures.CountsStatus(401) {
		t.Errorf("got %v, %v and %v, want true, false and true", all.CountsStatus(200), failures.CountsStatus(200), failures.CountsStatus(401))
	}
}
