package serve

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	weir "github.com/weir/weir/core"
)

// A usageLog appends a line for each charge to a quota. It is safe for concurrent use.
type usageLog struct {
	path   string // "-" for stdout, and "" for no log
	logger *slog.Logger

	mu     sync.Mutex
	out    io.Writer
	file   *os.File // nil for stdout
	broken bool     // the last line was written only in part
}

// A usageLine is what programs read, so fields may only be added.
type usageLine struct {
	ID      string          `json:"id"`
	At      time.Time       `json:"at"`
	Kind    weir.ChargeKind `json:"kind"`
	Limiter string          `json:"limiter"`
	Client  string          `json:"client"`
	Unit    string          `json:"unit"`
	Cost    int             `json:"cost"`
	Model   string          `json:"model,omitempty"`
}

// open goes to the file that is now at the path, as after a rotation. After an error it
// keeps the one that it had.
func (u *usageLog) open() error {
	if u.path == "" || u.path == "-" {
		return nil
	}
	file, err := os.OpenFile(u.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	_ = u.file.Close() // each write has had its own result
	u.out, u.file = file, file
	return nil
}

func (u *usageLog) close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	_ = u.file.Close()
}

// record writes each line at once, so that a killed process loses none. One that cannot be
// written goes to the log.
func (u *usageLog) record(ctx context.Context, c weir.Charge) {
	line, _ := json.Marshal(usageLine{c.ID, c.At.UTC(), c.Kind, c.Limiter, c.Client, c.Unit, c.Cost, modelOf(ctx)}) // all of it can be
	u.mu.Lock()
	defer u.mu.Unlock()
	text := string(line) + "\n"
	if u.broken {
		text = "\n" + text
	}
	n, err := io.WriteString(u.out, text)
	if n > 0 {
		u.broken = n < len(text)
	}
	if err != nil {
		u.logger.Error("weir: a charge is missing from the usage log", "error", err, "charge", string(line))
	}
}
