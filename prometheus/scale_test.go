package weirprom_test

import (
	"runtime"
	"strconv"
	"testing"

	weir "github.com/weir/weir/core"
	weirprom "github.com/weir/weir/prometheus"
)

func TestWorkGrowsInStepWithTheLimiters(t *testing.T) {
	bytesEach := func(limiters int) uint64 {
		var before, after runtime.MemStats
		c := weirprom.New()
		runtime.ReadMemStats(&before)
		for i := range limiters {
			c.Observe(weir.Event{Limiter: strconv.Itoa(i)})
		}
		runtime.ReadMemStats(&after)
		return (after.TotalAlloc - before.TotalAlloc) / uint64(limiters)
	}
	if few, many := bytesEach(200), bytesEach(4000); many > few*2 {
		t.Errorf("a limiter allocates %d bytes among 200, and %d among 4000", few, many)
	}
}
