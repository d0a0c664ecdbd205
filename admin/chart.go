package weiradmin

import (
	"fmt"
	"strings"

	"github.com/weir/weir/admin/internal/traffic"
)

const (
	chartHeight = 100
	barPitch    = 10
	barWidth    = 8
	// leastBar keeps one refusal in sight beside a million allowed requests.
	leastBar = 2
)

// A chart is a stacked bar for each step, as two SVG paths.
type chart struct {
	Width, Height    int
	Allowed, Refused string
	Peak             uint64 // the most decisions in a step
	StepSeconds      int
}

func newChart(steps []traffic.Counts) chart {
	c := chart{Width: len(steps) * barPitch, Height: chartHeight, StepSeconds: int(traffic.Step.Seconds())}
	for _, s := range steps {
		c.Peak = max(c.Peak, s.Total())
	}
	var allowed, refused strings.Builder
	for i, s := range steps {
		top := c.bar(&allowed, i, chartHeight, s.Allowed)
		c.bar(&refused, i, top, s.Total()-s.Allowed)
	}
	c.Allowed, c.Refused = allowed.String(), refused.String()
	return c
}

// bar draws n decisions upwards from base, and returns where they end.
func (c chart) bar(path *strings.Builder, step, base int, n uint64) (top int) {
	if n == 0 {
		return base
	}
	height := max(int(n*(chartHeight-leastBar)/c.Peak), leastBar)
	fmt.Fprintf(path, "M%d %dv-%dh%dV%[2]dz", step*barPitch, base, height, barWidth)
	return base - height
}
