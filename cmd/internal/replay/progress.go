package replay

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/weir/weir/cmd/internal/accesslog"
)

const (
	// quickSize is so little to read that a bar would only flicker.
	quickSize = 4 << 20
	// playStep requests move the bar once, since that takes a lock.
	playStep = 4096
)

// A progress is a bar for reading the logs, and then one for playing them. A nil one
// draws nothing. A bar is not worth an error, so all are dropped.
type progress struct {
	terminal io.Writer
	bar      *progressbar.ProgressBar
}

// newProgress returns nil unless stderr is a terminal. A size of -1 is unknown.
func newProgress(stderr io.Writer, size int64) *progress {
	if file, ok := stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) || size >= 0 && size < quickSize {
		return nil
	}
	p := &progress{terminal: stderr}
	p.begin("Reading", size, true)
	return p
}

func (p *progress) begin(what string, total int64, inBytes bool) {
	p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetDescription(what),
		progressbar.OptionShowBytes(inBytes), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20),
		progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
}

func (p *progress) reading(logs []accesslog.Log) []accesslog.Log {
	if p != nil {
		for i := range logs {
			logs[i].Content = io.TeeReader(logs[i].Content, p)
		}
	}
	return logs
}

// Write counts bytes, which pass the bar's end if a log is still growing.
func (p *progress) Write(read []byte) (int, error) {
	_ = p.bar.Add(len(read))
	return len(read), nil
}

func (p *progress) playing(requests int, play func(*accesslog.Entry)) func(*accesslog.Entry) {
	if p == nil {
		return play
	}
	p.erase()
	p.begin("Playing", int64(requests), false)
	played := 0
	return func(e *accesslog.Entry) {
		play(e)
		if played++; played%playStep == 0 {
			_ = p.bar.Add(playStep)
		}
	}
}

func (p *progress) erase() {
	if p != nil {
		_ = p.bar.Finish()
	}
}
