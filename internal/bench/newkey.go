package main

import (
	"fmt"
	"runtime"
)

// newKey races httprate alone. The other peers' tables are full of pointers, and
// the collections that they start would fall in Weir's turns; stalls has them all.
func (b *bench) newKey() error {
	field := filter(b.deciders(), func(c contender) bool { return isWeir(c.name) || c.name == "httprate" })
	keys := newCrowd(b.million)
	defer runtime.KeepAlive(keys) // or its release would hide a table that lingers
	results := make([]result, len(field))
	for range b.rounds() {
		err := alone(func(float64) error {
			jobs, limiters := make([]job, len(field)), make([]limiter, len(field))
			for i, c := range field {
				limiters[i] = c.new(lasting(b.million))
				defer limiters[i].stop()
				jobs[i] = takeJob(c.name, limiters[i], keys)
			}
			flood, err := b.relay(jobs, b.million, b.million)
			if err != nil {
				return err
			}
			for i, r := range flood {
				// A median would leave out the legs in which a table grows.
				results[i] = result{r.name, append(results[i].samples, r.mean())}
				if err := limiters[i].holds(r.name, b.million); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	b.printRace("Take on a new key", fmt.Sprintf("The mean over %s keys, from an empty table and in turns; the median of %d floods.",
		commas(b.million), b.rounds()), results, floor{bucket: 1.5, window: 1.5})
	return nil
}
