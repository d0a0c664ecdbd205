package version

import (
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/weir/weir/cmd/internal/cli"
)

func TestVersion(t *testing.T) {
	var out strings.Builder
	if status := cli.Main([]string{"version"}, &out, &out, Command); status != 0 || !strings.Contains(out.String(), runtime.Version()) {
		t.Errorf("status %d, printed %q", status, out.String())
	}
	got := describe(&debug.BuildInfo{Main: debug.Module{Version: "v0.2.0"}, Settings: []debug.BuildSetting{
		{Key: "vcs.revision", Value: "0123456789abcdef"}, {Key: "vcs.modified", Value: "true"},
	}})
	if want := "weir v0.2.0 commit 0123456789ab modified go"; !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want it to begin %q", got, want)
	}
}
