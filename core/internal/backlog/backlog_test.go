package backlog

import (
	"reflect"
	"testing"
	"time"

	"github.com/weir/weir/core/driver"
)

const second, hour = int64(time.Second), int64(time.Hour)

var (
	window = driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.Window, Limit: 9, Per: hour}})
	bucket = driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.Bucket, Limit: 9, Per: hour, Burst: 9}})
	client = Client{Hash: 1}
)

func block(span int64) driver.Op { return driver.Op{Verb: driver.Block, Span: span} }
func release() driver.Op         { return driver.Op{Verb: driver.Settle, Plan: window, Place: 7} }

func refund(cost int64) driver.Op {
	return driver.Op{Verb: driver.Settle, Plan: window, Cost: cost, At: 5}
}

func extra(plan *driver.Plan, by, age int64) driver.Op {
	return driver.Op{Verb: driver.Settle, Plan: plan, Actual: by, Age: age}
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
		"a window's sum for each second": {
			[]made{{now - second, extra(window, 2, 0)}, {now, extra(window, 3, 0)}, {now, extra(window, 4, 0)}},
			[]driver.Op{extra(window, 2, second), extra(window, 7, 0)},
		},
		"a sum for each plan": {
			[]made{{now, extra(bucket, 2, 0)}, {now, extra(window, 3, 0)}},
			[]driver.Op{extra(bucket, 2, 0), extra(window, 3, 0)},
		},
		"a sum that saturates": {
			[]made{{now, extra(bucket, driver.MaxCharge, 0)}, {now, extra(bucket, 1, 0)}},
			[]driver.Op{extra(bucket, driver.MaxCharge, 0)},
		},
	} {
		var b Backlog
		for _, m := range c.kept {
			b.Add(client, m.op, m.at)
		}
		if got := deliver(&b, client.Hash, now); !reflect.DeepEqual(got, c.want) || b.Len() != 0 || len(b.Clients()) != 0 {
			t.Errorf("%s: got %+v, want %+v; %d are left", name, got, c.want, b.Len())
		}
	}
}

func TestDropOrder(t *testing.T) {
	var b Backlog
	inOrder := []driver.Op{refund(1), refund(900), release(), extra(bucket, 1, 0), extra(bucket, 800, 0), block(second)}
	for _, i := range []int{3, 5, 1, 4, 0, 2} {
		b.Add(Client{Hash: uint64(i)}, inOrder[i], 0)
	}
	next := uint64(len(inOrder))
	add := func() bool { next++; return b.Add(Client{Hash: next}, block(hour), 0) }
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
	if b.Add(client, refund(1), 0) || b.clients[client.Hash] != nil {
		t.Error("a refund took the place of a block")
	}
}

func TestRoundsTakeTheMostImportantFirst(t *testing.T) {
	var b Backlog
	for range 2 * maxRound {
		b.Add(client, refund(1), 0)
	}
	b.Add(client, block(hour), 0)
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

func TestNothingOvertakesARound(t *testing.T) {
	var b Backlog
	b.Add(client, block(hour), 0)
	round := b.Begin(client.Hash)
	time.AfterFunc(20*time.Millisecond, func() { b.Finish(round, []bool{false}) })
	if b.Begin(client.Hash); b.Has(client.Hash) {
		t.Error("Begin returned while a round was on its way")
	}
}
