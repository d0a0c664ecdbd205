package weir

// Status describes a limiter at one moment. Its figures are this process's alone.
type Status struct {
	Name string
	Rate Rate
	// Key is "ip", "user", "bearer", "api_key", "customer", "custom", "global", or
	// "header:" or "field:" and its name.
	Key      string
	PerRoute bool
	Combined bool // with a further key, by [AndBy]
	Shadow   bool
	// Shared reports whether the limiter has a [Store].
	Shared bool

	// Keys is the number of clients in memory.
	Keys int
	// Evictions counts the clients that the key cap dropped with quota spent.
	Evictions uint64
	// StoreErrors counts the calls to the store that failed or timed out.
	StoreErrors uint64
	// BreakerOpen reports that the store, or one of its servers, is failing and is
	// not being asked.
	BreakerOpen bool
	// Backlog is the number of changes that wait for the store to recover.
	Backlog int
	// BacklogDropped counts the changes to throttles for which the backlog had no room.
	BacklogDropped uint64
	// Meter is the unit given to [WithMeter], or "".
	Meter string
	// Metered is the sum of the true costs that charges were settled to.
	Metered uint64
	// InFlight is the number of places that are held under [InFlight].
	InFlight int
	// LookupErrors counts the calls to the function of [WithRateLookup] that failed.
	LookupErrors uint64
}

// Name returns the name from [WithName] or [Registry.For], or "".
func (l *Limiter) Name() string { return l.engine.name }

// Status returns l's present settings and figures.
func (l *Limiter) Status() Status {
	s, figures := l.engine.settings.Load(), l.engine.backend.Figures()
	return Status{
		Name: s.name, Rate: Rate{s.rate.Rate}, Key: s.source.String(), PerRoute: s.perRoute, Shadow: s.shadow, Shared: s.store != nil,
		Keys: figures.Keys, Evictions: figures.Evictions, StoreErrors: figures.StoreErrors, BreakerOpen: figures.BreakerOpen,
		Backlog: figures.Backlog, BacklogDropped: figures.Dropped, InFlight: figures.Places,
		Combined: s.further != nil, Meter: s.meter, Metered: l.engine.metered.Load(), LookupErrors: l.engine.lookupErrors.Load(),
	}
}

// CountsStatus reports whether a response with that status is charged for, which it is
// unless [WithCountOnly] says otherwise. A metered request whose client hung up is
// charged for whatever its status.
func (l *Limiter) CountsStatus(status int) bool {
	counts := l.engine.settings.Load().counts
	return counts == nil || counts(status)
}

// A Finding is a mistake that leaves a limiter looking as if it works.
type Finding struct {
	Code    string // stable; [WithoutFindings] takes it
	Limiter string // "" for a limiter with no name
	Message string // what is wrong
	Fix     string // what to write
}

// Doctor returns the mistakes seen in l's settings, and in its traffic since
// it was last configured. Each is also logged, once.
func (l *Limiter) Doctor() (findings []Finding) {
	for _, f := range l.engine.doctor.Findings() {
		findings = append(findings, Finding(f))
	}
	return findings
}
