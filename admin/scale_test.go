package weiradmin_test

import (
	"net/http"
	"runtime"
	"strconv"
	"testing"
)

func TestWorkGrowsInStepWithTheLimiters(t *testing.T) {
	if testing.Short() {
		t.Skip("-short leaves out thousands of limiters")
	}
	bytesEach := func(limiters int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s := newSite(anyone)
		for i := range limiters {
			if l := s.add(strconv.Itoa(i)); i%2 == 0 {
				take(t, l.Key("k"), 1)
			}
		}
		want(t, s.page(), http.StatusOK)
		runtime.ReadMemStats(&after)
		return (after.TotalAlloc - before.TotalAlloc) / uint64(limiters)
	}
	if few, many := bytesEach(200), bytesEach(4000); many > few*3/2 {
		t.Errorf("a limiter allocates %d bytes among 200, and %d among 4000", few, many)
	}
}
