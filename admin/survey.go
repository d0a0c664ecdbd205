package weiradmin

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

const (
	// After each stint of reading, a survey of many customers pauses idleFactor times as long.
	// So it leaves most of one core and one connection to decisions, and yields more to a busy store.
	stint      = 2 * time.Millisecond
	idleFactor = 3
	// maxFailures customers in a row for whom the store fails end a survey.
	maxFailures = 10
)

// A survey keeps each customer's quotas as they were last read. A store holds only digests
// and cannot be sorted, so they are read one by one, in the background.
type survey struct {
	refresher
	mu       sync.Mutex
	readings map[string]*reading // by the customer's id
}

// A reading is one customer's quotas at one moment. It never changes.
type reading struct {
	at      time.Time
	quotas  []quota
	partial bool // a budget could not be read
}

// A quota is a count with the limiter that keeps it.
type quota struct {
	Limiter string
	count
}

// note keeps the customer's quotas, and reports whether all were answered. If not, any
// older figures stay.
func (s *survey) note(c *Customer, cards []card, now time.Time) (answered bool) {
	r := &reading{at: now}
	answered = true
	for _, b := range cards {
		if !b.Answered() && !b.UnknownKey {
			r.partial, answered = true, answered && b.failed != nil
		}
		for _, n := range b.Quotas() {
			r.quotas = append(r.quotas, quota{b.Title(), n})
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.readings == nil {
		s.readings = map[string]*reading{}
	}
	if old := s.readings[c.id()]; old == nil || answered && !old.at.After(now) {
		s.readings[c.id()] = r
	}
	return answered
}

// of returns a reading for each of the customers, which is nil if there has been none.
func (s *survey) of(customers []entry) []*reading {
	readings := make([]*reading, len(customers))
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, c := range customers {
		readings[i] = s.readings[c.id()]
	}
	return readings
}

var errUnread = errors.New("the shared store or the rate lookup did not answer for some customers")

// surveyAll reads the quotas of all customers, and returns how many it has tried.
func (h *handler) surveyAll() (read int, err error) {
	customers := h.roster(context.Background())
	h.survey.mu.Lock()
	maps.DeleteFunc(h.survey.readings, func(id string, _ *reading) bool { return customers.byID[id] == nil })
	h.survey.mu.Unlock()

	scopes, failures, began := h.scopes(), 0, time.Now()
	for _, c := range customers.entries {
		answered, rated := h.surveyOne(context.Background(), scopes, c.Customer)
		if read++; answered {
			failures = 0
		} else if err = errUnread; rated { // one customer's bad plan says nothing of the next
			failures++
		}
		if failures == maxFailures {
			break
		}
		if worked := time.Since(began); worked > stint && len(customers.entries) > fewCustomers {
			time.Sleep(idleFactor * worked)
			began = time.Now()
		}
	}
	return read, err
}

// surveyOne asks the store only about budgets that have a quota. rated is false if a rate lookup failed.
func (h *handler) surveyOne(ctx context.Context, scopes []scope, c *Customer) (answered, rated bool) {
	var cards []card
	now, rated := h.now(), true
	for _, b := range h.budgetsOf(ctx, scopes, c) {
		if b.failed != nil {
			cards = append(cards, card{budget: b})
		} else if rate, _, err := b.actor.Rate(ctx); err != nil {
			cards, rated = append(cards, card{budget: b}), false
		} else if rate.HasQuota() {
			cards = append(cards, readCard(ctx, b))
		}
	}
	return h.survey.note(c, cards, now), rated
}
