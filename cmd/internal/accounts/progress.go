package accounts

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	weirconfig "github.com/weir/weir/config"
)

// A progress is a bar of the budgets that have been read. The zero one draws nothing. A bar
// is not worth an error, so all are dropped.
type progress struct{ bar *progressbar.ProgressBar }

// newProgress draws on a terminal, unless the rows go there too: they then show the
// progress themselves, and a bar would garble them.
func newProgress(stdout, stderr io.Writer, rosters []weirconfig.Roster) progress {
	if !isTerminal(stderr) || isTerminal(stdout) {
		return progress{}
	}
	total := 0
	for _, r := range rosters {
		for range r.Customers() {
			total++
		}
	}
	if total <= batchSize {
		return progress{}
	}
	return progress{progressbar.NewOptions(total, progressbar.OptionSetWriter(stderr), progressbar.OptionSetDescription("Reading"),
		progressbar.OptionShowCount(), progressbar.OptionSetWidth(20), progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionClearOnFinish())}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (p progress) add(n int) {
	if p.bar != nil {
		_ = p.bar.Add(n)
	}
}

func (p progress) erase() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
