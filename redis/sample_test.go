package weirredis_test

import (
	"encoding/hex"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirredis "github.com/weir/weir/redis"
)

// ledgerSample is what a release has written, so it is never edited. Its client spent 30 on
// 1 January 2030, and a day later spent 12 and was granted 500 under the id "paid".
const ledgerSample = "0101b8dfec1000000000000000000000fffffffffffffffe0497a1e03c010000000000000500000001000000180000000000000000000301b8dfec10" +
	"0001b8dac5b40001b8dac5b40001b8dac5b40000000000000003010200000000000001b8dfec10000497a1e03c00000000000000002a000000000000" +
	"03e800000000000001f40000000000000000000000000000000000000000000000000000000000000000000000002a000000000000000001b8dfec10" +
	"0001b8dfec100001b8e5126c00000000000000000c0000000000000064000000000000000000000000000000000001b8dac5b40001b8dac5b4000000" +
	"00000000001e00000000000000000000000000000000268ad70eb5bc47374483f93c346afe6501b8dfec100001b8dfec1000000000000000000c0300" +
	"0000000000000000010000000101268ad70eb5bc473701b8dfec100001b8dfec100000000000000001f4810000000000000000000100000001010000" +
	"00ffffffffffffffff01b8ef5f24010000000000000200000001000000030000000004fe00000000000100000000000000000c000001b8e5126c0000" +
	"0001b8dfec1000000000000000"

func TestFormatOfTheLedger(t *testing.T) {
	s, clock := startServer(t), weirtest.NewClock()
	rate := weir.Calendar(100, weir.Daily, time.Time{}).And(weir.Total(1000))
	a := limiter(weirredis.New(s.admin), rate, weir.WithClock(clock.Now)).Key("42")
	value, err := hex.DecodeString(ledgerSample)
	must(t, err)
	s.do("set", readFixture(t).Keys["custom"], value)
	clock.Advance(day + time.Minute)
	must(t, a.Grant(t.Context(), 500, "paid"))
	must(t, a.Spend(t.Context(), 1))
	usage, err := a.Usage(t.Context())
	must(t, err)
	if today, total := usage.Rates[0], usage.Rates[1]; today.Used != 13 || today.Previous != 30 || total.Used != 43 || total.Limit != 1500 {
		t.Errorf("the usage is %+v; want 13 today, 30 the day before, and 43 of 1500 in all", usage.Rates)
	}
}
