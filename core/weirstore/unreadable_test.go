package weirstore_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
)

func TestADamagedValueCostsOnlyItsClient(t *testing.T) {
	sound := spent(t, 3)
	damaged := map[string][]byte{"version 0": rewritten(sound, 0, 0), "sound but too short": sealed([]byte{1, 2, 3})}
	for i := range sound {
		flipped := slices.Clone(sound)
		flipped[i] ^= 2
		damaged[fmt.Sprint("flipped at ", i)] = flipped
		if i > 0 {
			damaged[fmt.Sprint("cut at ", i)] = sound[:i]
		}
	}
	for name, value := range damaged {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.byKey[ada], f.byKey[bob] = value, sound
			f.allowed(ada, window, 1, 2)
			f.allowed(ada, window, 1, 1)
			f.refused(bob, window, 1, time.Minute)
			f.logged(1)
		})
	}
}

func TestDamageIsLoggedOnceWithoutItsKey(t *testing.T) {
	f := newFixture(t)
	f.byKey[ada] = []byte("not a value")
	for range 2 { // a Peek has no charge to write over the damage
		f.apply(ada, driver.Op{Plan: window, Cost: 1, Verb: driver.Peek})
	}
	f.logged(1)
	line := f.log.String()
	if !strings.Contains(line, "level=WARN") || !strings.Contains(line, "limiter=login") {
		t.Errorf("want a warning that names the limiter, got %s", line)
	}
	for _, verb := range []string{"%s", "%x", "%v"} {
		if strings.Contains(line, fmt.Sprintf(verb, ada.Client)) {
			t.Errorf("the key is in %s", line)
		}
	}
}

func TestAValueOfALaterReleaseIsLeftAloneUntilReset(t *testing.T) {
	const kindOffset = 17 + 32 // after the header and the first counter's numbers
	for name, value := range map[string][]byte{
		"a later version":         rewritten(spent(t, 1), 0, 2),
		"with a shorter header":   sealed([]byte{2}),
		"a later kind of counter": rewritten(spent(t, 1), kindOffset, 200),
	} {
		t.Run(name, func(t *testing.T) {
			f, ctx := newFixture(t), t.Context()
			f.byKey[ada] = value
			for _, verb := range []driver.Verb{driver.Take, driver.Peek, driver.Settle, driver.Block} {
				if _, err := f.store.Apply(ctx, ada, driver.Op{Verb: verb, Plan: window, Cost: 1, Span: 1}); !errors.Is(err, weir.ErrClientState) {
					t.Errorf("verb %d: got %v, want ErrClientState", verb, err)
				}
			}
			if len(f.writes) > 0 {
				t.Errorf("wrote %v", f.writes)
			}
			f.allowed(bob, window, 1, 2)

			f.apply(ada, driver.Op{Verb: driver.Reset})
			if _, kept := f.byKey[ada]; kept {
				t.Error("Reset kept the value")
			}
			f.logged(0)
		})
	}
}

func TestImpossibleNumbersUnderASoundChecksumAreOneClientsError(t *testing.T) {
	const refillTop = 17 + 32 + 17 // the highest byte of a bucket's refill, which then overflows
	f := newFixture(t)
	f.byKey[ada] = rewritten(versionOne[1].value(t), refillTop, 0x7f)
	_, err := f.store.Apply(t.Context(), ada, driver.Op{Plan: bucket, Cost: 2})
	if !errors.Is(err, weir.ErrClientState) || len(f.writes) > 0 {
		t.Errorf("got %v and %d writes, want ErrClientState and none", err, len(f.writes))
	}
	f.apply(ada, driver.Op{Verb: driver.Reset})
	f.allowed(ada, window, 1, 2)
}

// The fuzzer cannot guess a checksum, so it also varies the version of a sound value.
func FuzzStoredBytes(f *testing.F) {
	for _, sample := range versionOne {
		f.Add(sample.value(f), byte(0))
		f.Add(sample.value(f)[1:], byte(2))
	}
	f.Add([]byte("not a value"), byte(0))
	f.Fuzz(func(t *testing.T, stored []byte, version byte) {
		if version > 1 {
			stored = sealed(append([]byte{version}, stored...))
		}
		sound := len(stored) > checksumSize && bytes.Equal(stored, sealed(stored[:len(stored)-checksumSize]))
		store := newFixture(t)
		store.byKey[ada] = stored
		result, err := store.store.Apply(t.Context(), ada, driver.Op{Plan: window, Cost: 1})
		switch {
		case err != nil:
			if !sound || !errors.Is(err, weir.ErrClientState) || len(store.writes) > 0 {
				t.Fatalf("got %v and %d writes, for a value whose soundness is %t", err, len(store.writes), sound)
			}
		case sound && stored[0] > 1:
			t.Fatalf("version %d was read as %+v", stored[0], result)
		case !sound:
			store.allowed(ada, window, 1, 1)
			store.logged(min(len(stored), 1))
		}
		store.apply(ada, driver.Op{Verb: driver.Reset})
		store.allowed(ada, window, 1, 2)
	})
}
