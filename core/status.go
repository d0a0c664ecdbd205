package weir

// Status describes a limiter at one moment. Its figures are this process's alone.
type Status struct {
	Name string
	Rate Rate
	// Key is "ip", "user", "custom", or "header:" and the header's name.
	Key      string
	PerRoute bool
	Shadow   bool
	// Shared reports whether the limiter has a [Store].
	Shared bool

	// Keys is the number of clients in memory.
	Keys int
	// Evictions counts the clients that the key cap dropped with quota spent.
	Evictions uint64
	// StoreErrors counts the calls to the store that failed or timed out.
	StoreErrors uint64
	// BreakerOpen reports that the store is failing and is not being asked.
	BreakerOpen bool

	_ struct{}
}

// Name returns the name from [WithName] or [Registry.For], or "".
func (l *Limiter) Name() string { return l.budget.name }

// Status returns l's present settings and figures.
func (l *Limiter) Status() Status {
	b := l.budget
	s := b.settings.Load()
	st := Status{Name: b.name, Rate: s.plan.rate, Key: "ip", PerRoute: s.perRoute, Shadow: s.shadow}
	switch s.kind {
	case kindUser:
		st.Key = "user"
	case kindHeader:
		st.Key = "header:" + s.header
	case kindCustom:
		st.Key = "custom"
	}
	st.Keys, st.Evictions = b.table.Size()
	if b.shared != nil {
		st.Shared, st.StoreErrors, st.BreakerOpen = true, b.shared.breaker.Failures(), b.shared.breaker.Open()
	}
	return st
}
