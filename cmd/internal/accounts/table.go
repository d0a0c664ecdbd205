package accounts

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// A row is one customer under one quota. Programs read it, so fields may only be added.
type row struct {
	Customer    string    `json:"customer"`
	Limiter     string    `json:"limiter"`
	Plan        string    `json:"plan"`
	PeriodStart time.Time `json:"period_start,omitzero"`
	PeriodEnd   time.Time `json:"period_end,omitzero"`
	Used        *int      `json:"used"` // nil, as Limit is, if it cannot be read
	Limit       *int      `json:"limit"`
}

// A table writes rows as they come, in CSV or as a JSON array.
type table struct {
	out       *bufio.Writer
	json      bool
	separator string // before the next element of the array
}

func newTable(w io.Writer, asJSON bool) *table {
	t := &table{out: bufio.NewWriter(w), json: asJSON}
	if asJSON {
		fmt.Fprint(t.out, "[")
	} else {
		fmt.Fprintln(t.out, "customer,limiter,plan,period_start,period_end,used,limit")
	}
	return t
}

// write leaves any error for close.
func (t *table) write(r row) {
	if t.json {
		text, _ := json.Marshal(r) // it holds only text, integers and times of this age
		fmt.Fprintf(t.out, "%s\n%s", t.separator, text)
		t.separator = ","
		return
	}
	fmt.Fprintln(t.out, strings.Join([]string{
		textCell(r.Customer), textCell(r.Limiter), textCell(r.Plan), timeCell(r.PeriodStart), timeCell(r.PeriodEnd), numberCell(r.Used), numberCell(r.Limit),
	}, ","))
}

func (t *table) close() error {
	if t.json {
		fmt.Fprint(t.out, "\n]\n")
	}
	return t.out.Flush()
}

// textCell keeps a spreadsheet from running printable text as a formula. Unlike encoding/csv it
// also quotes a semicolon, at which many spreadsheets would start a new cell.
func textCell(text string) string {
	if strings.IndexAny(text, "=+-@＝＋－＠") == 0 {
		text = "'" + text
	}
	if strings.ContainsAny(text, `",; `) {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

func numberCell(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}
