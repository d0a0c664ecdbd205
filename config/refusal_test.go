//go:build go1.25

package weirconfig_test

import (
	"testing"
	"time"
)

func TestReloadErrorLastsUntilTheFileIsInForce(t *testing.T) {
	watching(t, save(t, limitOf("1/s")), func(t *testing.T, s *service) {
		for _, mended := range []string{"1/s", "2/s"} {
			write(t, s.path, limitOf("often"))
			time.Sleep(2 * time.Second)
			wantError(t, s.ReloadError(), "often")
			write(t, s.path, limitOf(mended))
			time.Sleep(2 * time.Second)
			check(t, s.ReloadError())
		}
	})
}
