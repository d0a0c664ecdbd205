package weirfiber_test

import (
	"fmt"
	"strings"
	"testing"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirfiber "github.com/weir/weir/fiber"
)

func TestUnderPreforkEveryLimiterNeedsAStore(t *testing.T) {
	t.Setenv("FASTHTTP_PREFORK_CHILD", "1")
	shared := perHour(9, weir.WithName("shared"), weir.WithStore(new(weirtest.Store)))
	weirfiber.Limit(shared)
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "under prefork each process would allow 5/h") {
			t.Errorf("the panic is %s", got)
		}
	}()
	weirfiber.Limit(shared, perHour(5))
}
