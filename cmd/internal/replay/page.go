package replay

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

const pageWidth, barWidth = 80, 30

// A page is text for a terminal, as blocks with a blank line between them.
type page struct{ strings.Builder }

func (p *page) block(lines string) {
	if p.Len() > 0 {
		p.WriteByte('\n')
	}
	p.WriteString(lines)
}

// say adds a paragraph, wrapped.
func (p *page) say(format string, args ...any) {
	var lines []string
	for word := range strings.FieldsSeq(fmt.Sprintf(format, args...)) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < pageWidth {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	p.block(strings.Join(lines, "\n") + "\n")
}

func (p *page) heading(title string) {
	p.block(title + "\n" + strings.Repeat("-", min(utf8.RuneCountInString(title), pageWidth)) + "\n")
}

// table aligns each column to the left or right, as its letter in sides says. A tabwriter
// has one side for all.
func (p *page) table(sides string, rows [][]string) {
	widths := make([]int, len(sides))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var lines strings.Builder
	for _, row := range rows {
		var line string
		for i, cell := range row {
			if sides[i] == 'l' {
				line += fmt.Sprintf("  %-*s", widths[i], cell)
			} else {
				line += fmt.Sprintf("  %*s", widths[i], cell)
			}
		}
		lines.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	p.block(lines.String())
}

// bar rounds up, so that a few never look like none.
func bar(n, most int) string { return strings.Repeat("#", (n*barWidth+most-1)/most) }

func number[N int | int64 | uint64](n N) string { return humanize.Comma(int64(n)) }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// percent never rounds some to none or to all.
func percent(part, whole int) string {
	switch share := 100 * float64(part) / float64(whole); {
	case part > 0 && share < 0.1:
		return "under 0.1%"
	case part < whole && share > 99.9:
		return "over 99.9%"
	default:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", share), ".0") + "%"
	}
}
