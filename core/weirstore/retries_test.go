package weirstore_test

import (
	"errors"
	"reflect"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
)

func TestOnlyTheLastCallOfChangeCounts(t *testing.T) {
	blocked := newFixture(t)
	blocked.apply(ada, driver.Op{Verb: driver.Block, Span: int64(time.Hour)})
	for name, stale := range map[string][]byte{
		"none": nil, "allowed": spent(t, 2), "refused": spent(t, 3), "blocked": blocked.byKey[ada],
		"damaged": []byte("not a value"), "of a later release": sealed([]byte{2}),
	} {
		t.Run(name, func(t *testing.T) {
			raced, calm := newFixture(t), newFixture(t)
			for hit := range 4 { // the last is refused
				raced.stale = [][]byte{stale, stale}
				op := driver.Op{Plan: window, Cost: 1}
				if got, want := raced.apply(ada, op), calm.apply(ada, op); !reflect.DeepEqual(got, want) {
					t.Errorf("hit %d: got %+v, want %+v", hit, got, want)
				}
			}
			raced.logged(0)
		})
	}
}

func TestAFailedUpdateIsNeitherAnsweredNorCalledUnapplied(t *testing.T) {
	f := newFixture(t)
	f.err = errors.New("the connection was lost")
	result, err := f.store.Apply(t.Context(), ada, driver.Op{Plan: window, Cost: 1})
	if !errors.Is(err, f.err) || errors.Is(err, weir.ErrNotApplied) || !reflect.ValueOf(result).IsZero() {
		t.Errorf("got %+v, %v; want only the error of Update", result, err)
	}
}
