package outgoing

import (
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/rates"
)

// WindowsToMove returns the windows of rate in which a call that took so long is to count
// from its response, or nil if there are none.
//
// The API counts a call at some moment between its leaving and its response. Counted from
// its leaving, a burst that was slow to arrive would leave this window before the API's, and
// the next would meet it there. A slow response is mostly the API's work, which comes
// after its counting, so to go by that would only waste the rate.
func WindowsToMove(rate *rates.Prepared, took time.Duration) *rates.Prepared {
	var windows rates.Rate
	for i, rule := range rate.Rules() {
		if per := time.Duration(rule.Per); rule.Kind == driver.Window && took < min(per, max(time.Second, per/10)) {
			window := rate.Part(i)
			windows.Join(&window)
		}
	}
	if len(windows.Rules()) == 0 {
		return nil
	}
	prepared, _ := windows.Prepare() // parts of a valid rate are valid
	return prepared
}
