package weirstore_test

import (
	"encoding/hex"
	"testing"
	"time"
)

// A sample is a value as a release wrote it, and what it must mean from start on.
type sample struct {
	name, hex string
	check     func(*fixture)
}

func (s sample) value(t testing.TB) []byte {
	value, err := hex.DecodeString(s.hex)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// versionOne is in users' databases. Never edit or remove a sample.
var versionOne = []sample{
	{
		"a window with hits at 0, 10 and 25 seconds",
		"0100ba7492846816180000000000000000000c0000020000000012bc8a92681618010000000000000000ba1dd20500000001" +
			"00005847f80d000000030000000000000000000000000000000180c8afa0250180acc7f03708dd1c30",
		func(f *fixture) {
			f.advance(30 * time.Second)
			f.refused(ada, window, 1, 30*time.Second)
			f.refused(ada, window, 2, 40*time.Second)
			f.refused(ada, window, 3, 55*time.Second)
			f.advance(30 * time.Second)
			f.allowed(ada, window, 1, 0)
		},
	},
	{
		"a bucket that spent 4 at 0 seconds and 2 at 13",
		"01004233c7816816180000000000000000000000000000000000589eb88c6816180000000000000000000000000000000002" +
			"0000e40b540200000001000000000000000500000000000000a6486b2b",
		func(f *fixture) {
			f.advance(15 * time.Second)
			f.refused(ada, bucket, 1, 5*time.Second)
			f.refused(ada, bucket, 5, 45*time.Second)
			f.advance(15 * time.Second)
			f.allowed(ada, bucket, 1, 1)
		},
	},
	{
		"joined rates that spent 1 at 0 seconds and 2 at 10",
		"0100e462148168161800000000000000000006000001000000003caa0c8f681618020000000000000000e40b540200000001" +
			"00005847f80d000000030000000000000000000000000000000180c8afa025000000000000000000e0805251721618000000" +
			"00000000000000000000000000020000a0b8304603000001000000000000000400000000000000255ffc76",
		func(f *fixture) {
			f.advance(20 * time.Second)
			f.refused(ada, joined, 1, 40*time.Second)
			f.refused(ada, joined, 2, time.Hour-20*time.Second)
			f.advance(time.Minute)
			f.allowed(ada, joined, 1, 0)
		},
	},
	{
		"a block of 15 minutes",
		"01000057c07e681618000000000000000000000000000000000028854c506916180000000000000000000000000000000003" +
			"00000000000000000000000000000000000000000000000000ab061c8c",
		func(f *fixture) {
			f.advance(time.Minute)
			f.refused(ada, window, 1, 14*time.Minute)
			f.advance(14 * time.Minute)
			f.allowed(ada, window, 1, 2)
		},
	},
	{
		"a full window after the clock stepped back an hour",
		"01000057c07e68161800a0b83046030000000000000000000000589eb88c6816180300000000000000000000000000000001" +
			"00005847f80d00000003000000000000000000000000000000dd4e9325",
		func(f *fixture) {
			f.advance(-time.Hour + 20*time.Second)
			f.refused(ada, window, 1, 40*time.Second)
		},
	},
}

func TestVersionOneOpens(t *testing.T) {
	for _, s := range versionOne {
		t.Run(s.name, func(t *testing.T) {
			f := newFixture(t)
			f.byKey[ada] = s.value(t)
			s.check(f)
			f.logged(0)
		})
	}
}
