package quota

import "github.com/weir/weir/core/driver"

// A block refuses a client, under any rule, until the counter's Ends. No Plan has
// a rule of this kind.
const blockKind driver.Kind = 3

func init() { kinds[blockKind] = block{} }

type block struct{ timeless }

func (block) try(*Counter, *driver.Rule, Time, demand) driver.Verdict { return driver.Verdict{} }
func (block) lasts(c *Counter, at Time) int64                         { return c.Ends - at.Now }

// block never shortens a block.
func (s *State) block(span int64, at Time) {
	terms := driver.Terms{Kind: blockKind}
	c := s.find(&terms)
	if c == nil {
		c = s.add(&terms)
	}
	c.Ends = max(c.Ends, at.Now+span)
}

// blockedFor returns how long the client's block goes on, or 0.
func (s *State) blockedFor(at Time) int64 {
	for i := range s.Counters {
		if c := &s.Counters[i]; c.Kind == blockKind {
			return max(0, c.Ends-at.Now)
		}
	}
	return 0
}
