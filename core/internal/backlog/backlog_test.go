package backlog

import (
	"reflect"
	"testing"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/quota"
)

const second, hour = int64(time.Second), int64(time.Hour)

var (
	window   = driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.Window, Limit: 9, Per: hour}})
	calendar = driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.Calendar, Limit: 9, Per: 1}})
	client   = Client{Hash: 1}
)

func at(now int64) quota.Time    { return quota.Time{Now: now, Wall: now} }
func block(span int64) driver.Op { return driver.Op{Verb: driver.Block, Span: span} }
func release() driver.Op         { return driver.Op{Verb: driver.Settle, Plan: window, Place: 7} }

func refund(cost int64) driver.Op {
	return driver.Op{Verb: driver.Settle, Plan: window, Cost: cost, At: 5}
}

func adjustment(plan *driver.Plan, by, age int64) driver.Op {
	return driver.Op{Verb: driver.Settle, Plan: plan, Actual: max(by, 0), Cost: max(-by, 0), At: driver.Untimed, Age: age}
}

// deliver takes out a client's changes, and returns those that matter at now.
func deliver(b *Backlog, hash uint64, now int64) (ops []driver.Op) {
	for round := b.Begin(hash); round != nil; round = b.Begin(hash) {
		for _, item := range round.Items {
			if op, matters := item.OpAt(now); matters {
				ops = append(ops, op)
			}
		}
		b.Finish(round, make([]bool, len(round.Items)))
	}
	return ops
}

func TestWhatIsDelivered(t *testing.T) {
	type made struct {
		at int64
		op driver.Op
	}
	const now = 30 * hour
	for name, c := range map[string]struct {
		kept []made
		want []driver.Op
	}{
		"the rest of the block that ends last": {[]made{{0, block(32 * hour)}, {29 * hour, block(4 * hour)}, {now, block(hour)}}, []driver.Op{block(3 * hour)}},
		"no block that has ended":              {[]made{{0, block(now)}}, nil},
		"no release of a lease that has":       {[]made{{0, release()}, {now - second, release()}}, []driver.Op{release()}},
		"each refund":                          {[]made{{0, refund(1)}, {0, refund(1)}}, []driver.Op{refund(1), refund(1)}},
		"a sum for each period": {
			[]made{{hour, adjustment(calendar, 2, 0)}, {23 * hour, adjustment(calendar, 3, 0)}, {25 * hour, adjustment(calendar, 4, 0)}},
			[]driver.Op{adjustment(calendar, 5, 7*hour), adjustment(calendar, 4, 5*hour)},
		},
		"a window's sum for each second": {
			[]made{{now - second, adjustment(window, 2, 0)}, {now, adjustment(window, 3, 0)}, {now, adjustment(window, 4, 0)}},
			[]driver.Op{adjustment(window, 2, second), adjustment(window, 7, 0)},
		},
		"a sum for each plan": {
			[]made{{now, adjustment(calendar, 2, 0)}, {now, adjustment(window, 3, 0)}},
			[]driver.Op{adjustment(calendar, 2, 0), adjustment(window, 3, 0)},
		},
		"no charge that was taken back": {[]made{{hour, adjustment(calendar, 2, 0)}, {now, adjustment(calendar, -2, now-hour)}}, nil},
		"a sum that saturates": {
			[]made{{now, adjustment(calendar, driver.MaxCharge, 0)}, {now, adjustment(calendar, 1, 0)}},
			[]driver.Op{adjustment(calendar, driver.MaxCharge, 0)},
		},
	} {
		var b Backlog
		for _, m := range c.kept {
			b.Add(client, m.op, at(m.at))
		}
		if got := deliver(&b, client.Hash, now); !reflect.DeepEqual(got, c.want) || b.Len() != 0 || len(b.Clients()) != 0 {
			t.Errorf("%s: got %+v, want %+v; %d are left", name, got, c.want, b.Len())
		}
	}
}

func TestDropOrder(t *testing.T) {
	var b Backlog
	inOrder := []driver.Op{refund(1), refund(900), release(), adjustment(calendar, 1, 0), adjustment(calendar, 800, 0), block(second)}
	for _, i := range []int{3, 5, 1, 4, 0, 2} {
		b.Add(Client{Hash: uint64(i)}, inOrder[i], at(0))
	}
	next := uint64(len(inOrder))
	add := func() bool { next++; return b.Add(Client{Hash: next}, block(hour), at(0)) }
	for range MaxItems - len(inOrder) {
		if !add() {
			t.Fatalf("no room at %d items", b.Len())
		}
	}
	for i, op := range inOrder {
		if add() || b.clients[uint64(i)] != nil || b.Len() != MaxItems || b.Dropped() != uint64(i+1) {
			t.Fatalf("drop %d was not of %+v; %d are kept and %d dropped", i, op, b.Len(), b.Dropped())
		}
	}
	if b.Add(client, refund(1), at(0)) || b.clients[client.Hash] != nil {
		t.Error("a refund took the place of a block")
	}
}

func TestRoundsTakeTheMostImportantFirst(t *testing.T) {
	var b Backlog
	for range 2 * maxRound {
		b.Add(client, refund(1), at(0))
	}
	b.Add(client, block(hour), at(0))
	round := b.Begin(client.Hash)
	if len(round.Items) != maxRound || round.Items[0].op.Span != hour || b.Len() != 2*maxRound+1 {
		t.Fatalf("a round of %d begins with %+v, and Len is %d", len(round.Items), round.Items[0].op, b.Len())
	}
	keep := make([]bool, maxRound)
	keep[0] = true
	b.Finish(round, keep)
	if rest := deliver(&b, client.Hash, 0); len(rest) != maxRound+2 || rest[0].Span != hour {
		t.Errorf("%d were left, the first %+v", len(rest), rest[0])
	}
}

func TestOutdate(t *testing.T) {
	all := []driver.Op{block(hour), refund(1), adjustment(calendar, 1, 0), release()}
	for verb, want := range map[driver.Verb][]driver.Op{driver.Unblock: all[1:], driver.Reset: all[3:]} {
		for _, onTheirWay := range []bool{false, true} {
			var b Backlog
			for _, op := range all {
				b.Add(client, op, at(0))
				b.Add(Client{Hash: 2}, op, at(0))
			}
			if onTheirWay {
				round := b.Begin(client.Hash)
				b.outdate(client.Hash, &driver.Op{Verb: verb})
				b.Finish(round, []bool{true, true, true, true})
			} else {
				b.Outdate(client.Hash, &driver.Op{Verb: verb})
			}
			if got, others := deliver(&b, client.Hash, 0), deliver(&b, 2, 0); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(others, all) {
				t.Errorf("verb %d, on their way %t: %+v are left, and of another client %+v", verb, onTheirWay, got, others)
			}
		}
	}
}

func TestNothingOvertakesARound(t *testing.T) {
	reset := &driver.Op{Verb: driver.Reset}
	for name, follow := range map[string]func(*Backlog){
		"Begin":      func(b *Backlog) { b.Begin(client.Hash) },
		"Outdate":    func(b *Backlog) { b.Outdate(client.Hash, reset) },
		"OutdateAll": func(b *Backlog) { b.OutdateAll(reset) },
	} {
		var b Backlog
		b.Add(client, block(hour), at(0))
		round := b.Begin(client.Hash)
		time.AfterFunc(20*time.Millisecond, func() { b.Finish(round, []bool{false}) })
		if follow(&b); b.Len() != 0 {
			t.Errorf("%s returned while a round was on its way", name)
		}
	}
}
