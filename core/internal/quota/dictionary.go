package quota

import (
	"slices"
	"sync/atomic"

	"github.com/weir/weir/core/driver"
)

// maxDictionary bounds the search of a Dictionary.
const maxDictionary = 64

// A Dictionary holds the Terms that many states have in common, numbered from 1.
// It only grows, until it is full. The zero Dictionary is empty, and a nil one has
// no room. It is safe for concurrent use.
type Dictionary struct {
	terms atomic.Pointer[[]driver.Terms]
}

// All returns the terms in order. They must not be changed.
func (d *Dictionary) All() []driver.Terms {
	if d != nil {
		if terms := d.terms.Load(); terms != nil {
			return *terms
		}
	}
	return nil
}

// Number returns that of terms, which it adds if there is room, or else 0.
func (d *Dictionary) Number(terms *driver.Terms) uint8 {
	for d != nil {
		old := d.terms.Load()
		var all []driver.Terms
		if old != nil {
			all = *old
		}
		for i := range all {
			if all[i].Equal(terms) {
				return uint8(i + 1)
			}
		}
		if len(all) == maxDictionary {
			break
		}
		grown := append(slices.Clip(all), *terms)
		d.terms.CompareAndSwap(old, &grown)
	}
	return 0
}
