package weiradmin

import (
	"time"

	"github.com/weir/weir/admin/internal/traffic"
)

// An overview is the JSON of a GET, and all that the page is drawn from.
type overview struct {
	Time     time.Time `json:"time"`
	Process  process   `json:"process"`
	Limiters []limiter `json:"limiters"`
	Findings []finding `json:"findings"`
}

type process struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
}

type limiter struct {
	Name     string `json:"name"`
	Rate     string `json:"rate"`
	Key      string `json:"key"`
	PerRoute bool   `json:"per_route"`
	Shadow   bool   `json:"shadow"`
	Shared   bool   `json:"shared"`
	Local    local  `json:"this_process"`
}

// local has the figures that other replicas know nothing of.
type local struct {
	traffic.Summary
	Keys        int    `json:"keys"`
	Evictions   uint64 `json:"evictions"`
	StoreErrors uint64 `json:"store_errors"`
	BreakerOpen bool   `json:"breaker_open"`

	Backlog        int    `json:"backlog"`
	BacklogDropped uint64 `json:"backlog_dropped"`
	InFlight       int    `json:"in_flight"`
	LookupErrors   uint64 `json:"lookup_errors"`
}

type finding struct {
	Code    string `json:"code"`
	Limiter string `json:"limiter"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

func (h *handler) overview() overview {
	o := overview{Time: h.now().UTC().Truncate(time.Second), Process: h.process, Limiters: []limiter{}, Findings: []finding{}}
	listed := map[string]bool{}
	for _, l := range h.limits.Limiters() {
		s := l.Status()
		listed[s.Name] = true
		o.Limiters = append(o.Limiters, limiter{
			Name: s.Name, Rate: s.Rate.String(), Key: s.Key, PerRoute: s.PerRoute, Shadow: s.Shadow, Shared: s.Shared,
			Local: local{
				Summary: h.traffic.Summary(s.Name),
				Keys:    s.Keys, Evictions: s.Evictions, StoreErrors: s.StoreErrors, BreakerOpen: s.BreakerOpen,
				Backlog: s.Backlog, BacklogDropped: s.BacklogDropped, InFlight: s.InFlight, LookupErrors: s.LookupErrors,
			},
		})
	}
	h.traffic.KeepOnly(listed)
	for _, f := range h.limits.Doctor() {
		o.Findings = append(o.Findings, finding{f.Code, f.Limiter, f.Message, f.Fix})
	}
	return o
}
