package weir_test

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // for machines that have no zones

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

const day = 24 * time.Hour

var goodRates = []struct {
	text  string
	rate  weir.Rate
	shown string
}{
	{"5/min", weir.Window(5, time.Minute), "5/min"},
	{"5/m", weir.Window(5, time.Minute), "5/min"},
	{" 5 per\u00a0Minute\r\n", weir.Window(5, time.Minute), "5/min"},
	{"5 / 60s", weir.Window(5, time.Minute), "5/min"},
	{"100/15m", weir.Window(100, 15*time.Minute), "100/15m"},
	{"100 per 15 minutes", weir.Window(100, 15*time.Minute), "100/15m"},
	{"7/1m30s", weir.Window(7, 90*time.Second), "7/90s"},
	{"7/1.5s", weir.Window(7, 1500*time.Millisecond), "7/1500ms"},
	{"1/1.000001ms", weir.Window(1, time.Millisecond+1), "1/1.000001ms"},
	{"1/ms", weir.Window(1, time.Millisecond), "1/ms"},
	{"9/24h", weir.Window(9, day), "9/day"},
	{"9/week", weir.Window(9, 7*day), "9/7d"},
	{"1000000000/366d", weir.Window(1e9, 366*day), "1000000000/366d"},
	{"10r/s", weir.Window(10, time.Second), "10/s"},
	{"10 requests per second", weir.Window(10, time.Second), "10/s"},
	{"10 RPS", weir.Window(10, time.Second), "10/s"},
	{"10 calls an hour", weir.Window(10, time.Hour), "10/h"},
	{"1 every 1.5 days", weir.Window(1, 36*time.Hour), "1/36h"},
	{"100-M", weir.Window(100, time.Minute), "100/min"},
	{"5000/1M", weir.Window(5000, time.Minute), "5000/min"},
	{"010/010min", weir.Window(10, 10*time.Minute), "10/10m"},
	{"1k/h", weir.Window(1000, time.Hour), "1000/h"},
	{"1.1M/day", weir.Window(1_100_000, day), "1100000/day"},
	{"0.5/s", weir.Window(1, 2*time.Second), "1/2s"},
	{"0.125/s", weir.Window(1, 8*time.Second), "1/8s"},
	{"2.5/s burst 1k", weir.Bucket(5, 2*time.Second, 1000), "5/2s burst 1000"},
	{"10r/s burst=20 nodelay", weir.Bucket(10, time.Second, 20), "10/s burst 20"},
	{"5/min; 100/h AND 200-D", weir.Window(5, time.Minute).And(weir.Window(100, time.Hour)).And(weir.Window(200, day)), "5/min, 100/h, 200/day"},
	{"10/s burst 0", weir.Bucket(10, time.Second, 10), "10/s burst 10"},
	{"10/s BURST 20,1000/h", weir.Bucket(10, time.Second, 20).And(weir.Window(1000, time.Hour)), "10/s burst 20, 1000/h"},
	{"4 In-Flight", weir.InFlight(4), "4 in flight"},
	{"9 in flight, 5/min, 4 in flight, 6 in flight", weir.InFlight(4).And(weir.Window(5, time.Minute)), "4 in flight, 5/min"},
	{"Unlimited", weir.Unlimited(), "unlimited"},
	{"unlimited, 5/min, unlimited", weir.Window(5, time.Minute), "5/min"},
	{"unlimited, unlimited", weir.Unlimited(), "unlimited"},
	{"5/min, DENY, 4 in flight, unlimited", weir.Deny(), "deny"},
	{"1000/calendar day", weir.Calendar(1000, weir.Daily, time.Time{}), "1000/calendar day"},
	{"1k per Calendar Week in UTC", weir.Calendar(1000, weir.Weekly, time.Time{}), "1000/calendar week"},
	{"5M/calendar month", weir.Calendar(5e6, weir.Monthly, time.Time{}), "5000000/calendar month"},
	{"1000000000000000/calendar year", weir.Calendar(1e15, weir.Yearly, time.Time{}), "1000000000000000/calendar year"},
	{"1/CALENDAR DAY IN Europe/Berlin", weir.Calendar(1, weir.Daily, time.Date(1, 1, 1, 0, 0, 0, 0, zone("Europe/Berlin"))), "1/calendar day in Europe/Berlin"},
	{
		"1/calendar month from 2026-01-31 09:00 in America/New_York and 4 in flight",
		weir.Calendar(1, weir.Monthly, time.Date(2026, 1, 31, 9, 0, 0, 999, zone("America/New_York"))).And(weir.InFlight(4)),
		"1/calendar month from 2026-01-31T09:00:00 in America/New_York, 4 in flight",
	},
	{
		"1/calendar year from 2028-02-29 in +05:30",
		weir.Calendar(1, weir.Yearly, time.Date(2028, 2, 29, 0, 0, 0, 0, time.FixedZone("CET", 19800))),
		"1/calendar year from 2028-02-29T00:00:00 in +05:30",
	},
}

func zone(name string) *time.Location {
	location, err := time.LoadLocation(name)
	if err != nil {
		panic(err)
	}
	return location
}

var badRates = map[string]string{
	"":                              "5/min",
	"5":                             "5/min",
	"-5/min":                        "whole number",
	"1.000/h":                       "separators",
	"1 000 requests/h":              "separators",
	"0,5/s":                         "5/min",
	"0.0/s":                         "limit 0",
	"0.001/day":                     "over 366 days",
	"0.00000000000000000001/s":      "too many digits",
	"1/s burst 2.5":                 "not a whole number",
	"5-10m":                         "5/min",
	"5/min,":                        "5/min",
	"0/min":                         "limit 0",
	"5/60":                          `period "60"`,
	"5/month":                       `period "month"`,
	"5/0s":                          "between 1ms and 366 days",
	"5/367d":                        "between 1ms and 366 days",
	"5/99999999999999999999d":       "between 1ms and 366 days",
	"1,000/h":                       "separators",
	"10/s burst 1,000/h":            "limit 0",
	"1000000001/s":                  "limit 1000000001",
	"99999999999999999999/s":        "too large",
	"1/s burst 9999999999999999999": "too large",
	"1/day burst 40000":             "100 years",

	"1000/month":                     `"calendar month" for a quota that resets, or 30d`,
	"1/calendar day in Mars/Olympus": `"Mars/Olympus"`,
	"1/calendar day in Local":        `"Local"`,
	"1/calendar day in +24:00":       `"+24:00"`,
	"1/calendar hour":                `no "hour"`,
	"1/calendar day from 2026-02-30": `"2026-02-30"`,
	"0.5/calendar day":               "not a whole number",
	"1000000000000001/calendar day":  "limit 1000000000000001",
	"0 in flight":                    "places 0",
	"10001 in flight":                "places 10001",
	"deny, 0/s":                      "limit 0",

	"1/calendar day from 2026-01-31T09:00:00Z": `after "in"`,

	strings.Repeat("1/s,", 8) + "1/s": "9 rates",
	strings.Repeat(" ", 1<<20):        "4096",
}

func TestParseRate(t *testing.T) {
	for _, tt := range goodRates {
		got, err := weir.ParseRate(tt.text)
		check(t, err)
		equal(t, tt.text, got, tt.rate)
		equal(t, tt.text, got.String(), tt.shown)
	}
	for text, want := range badRates {
		_, err := weir.ParseRate(text)
		mentions(t, err, want)
	}
}

func FuzzParseRate(f *testing.F) {
	for _, tt := range goodRates {
		f.Add(tt.text)
	}
	for text := range badRates {
		f.Add(text[:min(len(text), 100)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		rate, err := weir.ParseRate(text)
		if err != nil {
			return
		}
		again, err := weir.ParseRate(rate.String())
		check(t, err)
		equal(t, "after String", again, rate)
		l, _ := limiter(t, rate, inMemory)
		d, _ := l.Key("k").Take(t.Context(), 1)
		equal(t, "the first request passes", d.Allowed, rate != weir.Deny() && d.Rate() != weir.Total(0))
	})
}

func FuzzCalendarText(f *testing.F) {
	zones := []*time.Location{time.UTC, time.Local, zone("America/New_York"), zone("Australia/Lord_Howe"), zone("Etc/GMT+5")}
	for i := range uint8(len(zones) + 1) {
		f.Add(int64(1793511000), i, int32(-12345)) // in an hour that New York repeats
		f.Add(time.Time{}.Unix(), i, int32(90_000))
	}
	f.Fuzz(func(t *testing.T, unix int64, choice uint8, offset int32) {
		location := time.FixedZone("", int(offset))
		if int(choice) < len(zones) {
			location = zones[choice]
		}
		rate := weir.Calendar(1, weir.Daily+weir.Period(choice%4), time.Unix(unix, 0).In(location))
		if text, err := rate.MarshalText(); err == nil {
			var again weir.Rate
			check(t, again.UnmarshalText(text))
			equal(t, "read back", again, rate)
		}
	})
}

func TestNewNamesABadRate(t *testing.T) {
	for want, rate := range map[string]weir.Rate{
		"zero Rate":        {},
		"limit 0":          weir.Window(0, time.Second),
		"limit -1":         weir.Window(-1, time.Second),
		"limit 2147483647": weir.Window(math.MaxInt32, time.Second),
		"60*time.Second":   weir.Window(5, 60),
		"period 0s":        weir.Window(5, 0),
		"period -1s":       weir.Window(5, -time.Second),
		"period 8808h":     weir.Window(5, 367*day),
		"refill 0":         weir.Bucket(0, time.Second, 5),
		"burst -2":         weir.Bucket(1, time.Second, -2),
		"100 years":        weir.Bucket(1, 366*day, 1e9),
		"1000000000000001": weir.Calendar(1e15+1, weir.Daily, time.Time{}),
		"period 9":         weir.Calendar(1, 9, time.Time{}),
		"year 10000":       weir.Calendar(1, weir.Daily, time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)),
		"places -4":        weir.InFlight(4).And(weir.InFlight(-4)),
		"places 10001":     weir.InFlight(4).And(weir.InFlight(10_001)),
		"limit -7":         weir.Window(1, time.Second).And(weir.Window(-7, time.Hour)),
	} {
		_, err := weir.New(rate)
		mentions(t, err, want)
		mentions(t, panicOf(func() { weir.MustNew(rate) }), want)
	}
}

func TestNewNamesABadOption(t *testing.T) {
	for want, opt := range map[string]weir.Option{
		"Option is nil":                     nil,
		"WithTrustedProxies(-1)":            weir.WithTrustedProxies(-1),
		"WithTrustedProxies(65)":            weir.WithTrustedProxies(65),
		`WithTrustedNetworks("10.0.0.0/33"`: weir.WithTrustedNetworks("10.0.0.0/33"),
		"WithTrustedNetworks: no":           weir.WithTrustedNetworks(),
		`WithExempt("office")`:              weir.WithExempt("office"),
		"WithExempt could exempt everyone":  weir.WithExempt("10.0.0.0/8"),
		"WithProxyHeader(Forwarded) needs":  weir.WithProxyHeader("forwarded"),
		`WithProxyHeader("")`:               weir.WithProxyHeader(""),
		`ByHeader("")`:                      weir.ByHeader(""),
		`ByHeader("X-Key:")`:                weir.ByHeader("X-Key:"),
		"WithIPv6Prefix(0)":                 weir.WithIPv6Prefix(0),
		"WithIPv6Prefix(129)":               weir.WithIPv6Prefix(129),
		"By: ":                              weir.By(nil),
		"WithKnownKeys: ":                   weir.WithKnownKeys(nil),
		"needs ByHeader":                    weir.WithKnownKeys(func(string) bool { return true }),
		"WithUser: ":                        weir.WithUser(nil),
		"WithUserKey(<nil>)":                weir.WithUserKey(nil),
		"WithUserKey([]int)":                weir.WithUserKey([]int{}),
		"WithRateFor: ":                     weir.WithRateFor(nil),
		"WithRateLookup: the function":      weir.WithRateLookup(nil, time.Minute),
		"time to live 0s":                   weir.WithRateLookup(nil, 0),
		`WithMeter(" ")`:                    weir.WithMeter(" "),
		"WithHeaderFunc: ":                  weir.WithHeaderFunc(nil),
		"WithCost: ":                        weir.WithCost(nil),
		"WithSkip: ":                        weir.WithSkip(nil),
		"WithCountOnly: ":                   weir.WithCountOnly(nil),
		"WithResponder: ":                   weir.WithResponder(nil),
		"WithClock: ":                       weir.WithClock(nil),
		"WithObserver: ":                    weir.WithObserver(nil),
		"WithLogger: ":                      weir.WithLogger(nil),
		"WithBlockFor(0s)":                  weir.WithBlockFor(0),
		"WithBlockFor(900ns): too short":    weir.WithBlockFor(900),
		"WithHeaders(8)":                    weir.WithHeaders(8),
		"WithStore: ":                       weir.WithStore((*weirtest.Store)(nil)),
		"WithStore needs WithName":          weir.WithStore(new(weirtest.Store)),
		"WithFailure(3)":                    weir.WithFailure(3),
		"WithStoreTimeout(-1s)":             weir.WithStoreTimeout(-time.Second),
		"WithStoreTimeout(100ns)":           weir.WithStoreTimeout(100),
		"WithMaxKeys(0)":                    weir.WithMaxKeys(0),
		`WithName(" ")`:                     weir.WithName(" "),
		`WithoutFindings("typo")`:           weir.WithoutFindings("typo"),
	} {
		_, err := weir.New(weir.Window(1, time.Second), opt)
		mentions(t, err, "weir: ", want)
	}
	l, _ := limiter(t, weir.Window(1, time.Second))
	mentions(t, panicOf(func() { l.Costing(0) }), "Costing(0)")
	mentions(t, panicOf(func() { weir.NewGate(l, l.Costing(2)) }), "twice")
	mentions(t, panicOf(func() { weir.NewGate() }), "at least one limiter")
	mentions(t, panicOf(func() { serve(request(""), http.StatusOK, l, nil) }), "nil")
}

func TestHasQuota(t *testing.T) {
	for text, want := range map[string]bool{
		"5/min": false, "5/s burst 9, 4 in flight": false, "unlimited": false, "deny": false,
		"0 total": true, "5/calendar day soft": true, "5/min, 9/calendar month": true,
	} {
		rate, err := weir.ParseRate(text)
		check(t, err)
		equal(t, text, rate.HasQuota(), want)
	}
	equal(t, "the zero Rate", weir.Rate{}.HasQuota(), false)
}
