package quota

// Block refuses a client, under any rule, until the counter's Ends. No Plan has
// a rule of this Kind.
const Block Kind = 3

func init() { kinds[Block] = block{} }

type block struct{ timeless }

func (block) try(*Counter, *Rule, Time, demand) Verdict { return Verdict{} }
func (block) lasts(c *Counter, at Time) int64           { return c.Ends - at.Now }

// block never shortens a block.
func (s *State) block(span int64, at Time) {
	terms := Terms{Kind: Block}
	c := s.find(&terms)
	if c == nil {
		c = s.add(&terms)
	}
	c.Ends = max(c.Ends, at.Now+span)
}

// BlockedFor returns how long the client's block goes on, or 0.
func (s *State) BlockedFor(at Time) int64 {
	for i := range s.Counters {
		if c := &s.Counters[i]; c.Kind == Block {
			return max(0, c.Ends-at.Now)
		}
	}
	return 0
}
