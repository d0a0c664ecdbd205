package weirstore_test

import (
	"testing"
	"time"

	"github.com/weir/weir/core/driver"
)

func TestTimeGoesOnAfterTheStoresClockStepsBack(t *testing.T) {
	for name, c := range map[string]struct {
		rules *driver.Plan
		all   int
		wait  time.Duration
		left  int
	}{"window": {window, 3, time.Minute, 2}, "bucket": {bucket, 5, 10 * time.Second, 0}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.allowed(ada, c.rules, c.all, 0)
			f.advance(-time.Hour)
			f.refused(ada, c.rules, 1, c.wait)
			f.advance(c.wait - 1)
			f.refused(ada, c.rules, 1, 1)
			f.advance(1)
			f.allowed(ada, c.rules, 1, c.left)
		})
	}
}

func TestABlockKeepsItsLengthThroughTwoStepsBack(t *testing.T) {
	f := newFixture(t)
	f.apply(ada, driver.Op{Verb: driver.Block, Span: int64(time.Minute)})
	for range 2 {
		f.advance(-time.Hour)
		f.refused(ada, window, 1, time.Minute)
	}
	f.advance(time.Minute)
	f.allowed(ada, window, 1, 2)
}

func TestReplicasWhoseClocksDifferALittleGainNoTime(t *testing.T) {
	f := newFixture(t)
	f.allowed(ada, window, 3, 0)
	for range 3 {
		for _, step := range []time.Duration{-time.Second, time.Second} {
			f.advance(step)
			f.refused(ada, window, 1, time.Minute)
		}
	}
}

func TestAStepForwardRefillsNoMoreThanTheCapacity(t *testing.T) {
	f := newFixture(t)
	f.allowed(ada, bucket, 5, 0)
	f.advance(24 * time.Hour)
	f.allowed(ada, bucket, 5, 0)
	// Correcting the clock neither refills again nor locks the client out for a day.
	f.advance(-24 * time.Hour)
	f.refused(ada, bucket, 1, 10*time.Second)
	f.advance(10 * time.Second)
	f.allowed(ada, bucket, 1, 0)
}
