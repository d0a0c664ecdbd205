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
	alone := weir.NewGate(shared, perHour(5))
	for name, mount := range map[string]func(){
		"Limit":           func() { weirfiber.Limit(shared, perHour(5)) },
		"Guard":           func() { weirfiber.Guard(alone) },
		"Guard, choosing": func() { weirfiber.Guard(weir.NewGateFunc(func(weir.Request) []*weir.Gate { return nil }, alone)) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, "under prefork each process would allow 5/h") {
					t.Errorf("the panic is %s", got)
				}
			}()
			mount()
		})
	}
}
