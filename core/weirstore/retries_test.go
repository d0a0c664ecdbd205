package weirstore_test

import (
	"errors"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestOnlyTheLastCallOfChangeCounts(t *testing.T) {
	blocked := newFixture(t)
	blocked.must(blocked.store.Block(t.Context(), weir.StoreBlock{Key: ada, For: time.Hour}))
	for name, stale := range map[string][]byte{
		"none": nil, "allowed": spent(t, 2), "refused": spent(t, 3), "blocked": blocked.byKey[ada],
		"damaged": []byte("not a value"), "of a later release": sealed([]byte{2}),
	} {
		t.Run(name, func(t *testing.T) {
			raced, calm := newFixture(t), newFixture(t)
			for hit := range 4 { // the last is refused
				raced.stale = [][]byte{stale, stale}
				args := weir.StoreTake{Key: ada, Rules: window, Cost: 1}
				if got, want := raced.take(args), calm.take(args); got != want {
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
	result, err := f.store.Take(t.Context(), weir.StoreTake{Key: ada, Rules: window, Cost: 1})
	if !errors.Is(err, f.err) || errors.Is(err, weir.ErrNotApplied) || result != (weir.StoreResult{}) {
		t.Errorf("got %+v, %v; want only the error of Update", result, err)
	}
}
