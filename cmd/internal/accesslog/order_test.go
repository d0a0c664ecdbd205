package accesslog_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/cmd/internal/accesslog"
)

func TestRotatedLogsThatWereJoinedLoseNoLine(t *testing.T) {
	day := func(n int) string {
		start := time.Duration(n) * 24 * time.Hour
		return lineAt(start, fmt.Sprint(n)) + lineAt(start+time.Hour, "x\x1f\x8b\x08")
	}
	entries, summary, err := read(everything, day(5)+day(4)+zipped(day(1))+zipped("")+zipped(day(3))+day(2))
	var order string
	for _, e := range entries {
		order += strings.TrimSuffix(e.Target, "\x1f\x8b\x08")
	}
	if order != "/1/x/2/x/3/x/4/x/5/x" || summary.Lines != 10 {
		t.Errorf("got %q, %+v, %v", order, summary, err)
	}
}

func TestLinesInAnyOrderAreSortedAndTiesKeepTheirs(t *testing.T) {
	for name, padding := range map[string]int{"in memory": 0, "in a file": 40_000} {
		t.Run(name, func(t *testing.T) {
			temporary, random := t.TempDir(), rand.New(rand.NewPCG(3, 4))
			t.Setenv("TMPDIR", temporary)
			var logs [2]strings.Builder
			var want []accesslog.Entry
			for i := range 500 {
				after := time.Duration(random.IntN(50))*time.Hour + time.Duration(random.IntN(2))
				path := fmt.Sprint(i, strings.Repeat("x", padding))
				logs[i/250].WriteString(lineAt(after, path))
				want = append(want, accesslog.Entry{Time: noon.Add(after), Target: "/" + path})
			}
			slices.SortStableFunc(want, func(a, b accesslog.Entry) int { return a.Time.Compare(b.Time) })
			got, summary, err := read(everything, logs[0].String(), logs[1].String())
			if !slices.EqualFunc(got, want, func(a, b accesslog.Entry) bool { return a.Time.Equal(b.Time) && a.Target == b.Target }) {
				t.Errorf("the order is wrong: %+v, %v", summary, err)
			}
			if left, err := os.ReadDir(temporary); len(left) > 0 || err != nil {
				t.Errorf("left behind: %v, %v", left, err)
			}

			// Only a long log needs the file, which is also what bounds its memory.
			t.Setenv("TMPDIR", filepath.Join(temporary, "missing"))
			t.Setenv("TMP", os.Getenv("TMPDIR"))
			_, _, err = read(everything, logs[0].String())
			if strings.Contains(fmt.Sprint(err), "set TMPDIR") != (padding > 0) {
				t.Errorf("with no temporary folder, got %v", err)
			}
		})
	}
}
