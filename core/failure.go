package weir

import "fmt"

// A FailurePolicy says what a limiter does while its shared store is failing.
type FailurePolicy int

const (
	// FailLocal limits in each process's memory, and goes on refusing the clients
	// that the store had refused. It is the default.
	FailLocal FailurePolicy = iota
	// FailOpen admits everyone.
	FailOpen
	// FailClosed admits nobody: it answers 503, and Take returns [ErrUnavailable].
	FailClosed
)

// String returns "local", "open" or "closed".
func (p FailurePolicy) String() string {
	if p < FailLocal || p > FailClosed {
		return fmt.Sprintf("FailurePolicy(%d)", int(p))
	}
	return [...]string{"local", "open", "closed"}[p]
}
