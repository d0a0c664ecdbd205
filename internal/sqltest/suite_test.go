//go:build unix

package sqltest_test

import (
	"testing"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func TestTheStoreFollowsEveryRule(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		store := d.unsynced().store(t)
		weirtest.TestStore(t, func(*testing.T) weir.Store { return store })
	})
}
