package keyfile

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// A builder adds lines to Keys, and holds each against those before it.
type builder struct {
	*Keys
	checkPlan func(string) error
}

func (b *builder) add(line string, number int) error {
	if line = strings.TrimSpace(line); strings.Contains(line, "\r") {
		return errors.New("lines end with a carriage return alone; save the file with LF or CRLF line ends")
	} else if line == "" || line[0] == '#' {
		if line != "" && b.Len() == 0 {
			b.heading = append(b.heading, digestOf(line))
		}
		return nil
	}
	key, err := parseLine(line, b.checkPlan)
	if err != nil {
		return err
	}
	b.HasSuspended, b.HasDates = b.HasSuspended || key.Suspended, b.HasDates || key.From != ""
	i, repeats := b.byDigest[key.digest]
	if !repeats {
		b.byDigest[key.digest], b.entries = int32(len(b.entries)), append(b.entries, entry{key, !key.Suspended, int32(number)})
		return nil
	}
	return b.entries[i].merge(key, number)
}

// merge takes in a further line of e's key. One that suspends it need not repeat the rest.
func (e *entry) merge(key Key, number int) error {
	switch {
	case key.Suspended:
		e.Customer, e.From = cmp.Or(e.Customer, key.Customer), cmp.Or(e.From, key.From)
	case !e.hasPlan:
		e.Terms, e.hasPlan, e.line = Terms{key.Plan, cmp.Or(key.Customer, e.Customer), key.From}, true, int32(number)
	case e.Terms != key.Terms:
		return fmt.Errorf("the key is also on line %d, with another %s", e.line, e.differsIn(key.Terms))
	}
	e.Suspended, e.Text = e.Suspended || key.Suspended, cmp.Or(e.Text, key.Text)
	return nil
}

func (t Terms) differsIn(other Terms) string {
	switch {
	case t.Plan != other.Plan:
		return "plan"
	case t.From != other.From:
		return "from="
	}
	return "customer="
}

// finish gathers the customers, which waits for the last line since that may suspend any key.
func (b *builder) finish() (mistakes []Mistake) {
	for i := 0; i < len(b.entries) && len(mistakes) < maxMistakes; i++ {
		if err := b.addCustomer(&b.entries[i]); err != nil {
			mistakes = append(mistakes, Mistake{int(b.entries[i].line), err})
		}
	}
	return mistakes
}

func (b *builder) addCustomer(e *entry) error {
	if e.Customer == "" {
		return nil
	}
	switch first := b.customers[e.Customer]; {
	case first == nil || first.Suspended && !e.Suspended:
		if i, isKey := b.byDigest[digestOf(e.Customer)]; isKey {
			return fmt.Errorf("the customer's name is the key on line %d, and reports show names", b.entries[i].line)
		}
		b.customers[e.Customer] = e
	case !e.Suspended && first.Terms != e.Terms:
		return fmt.Errorf("the customer is also on line %d, with another %s; give all its keys the same", first.line, first.differsIn(e.Terms))
	}
	return nil
}
