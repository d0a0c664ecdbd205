package weiradmin

import (
	"crypto/sha256"
	"fmt"
	"sync"
)

// formsKept is far more than staff send between the two clicks of a double click.
const formsKept = 1024

// once keeps a form that is sent again from running again in this process. Its zero value is ready.
type once struct {
	mu     sync.Mutex
	forms  map[formID]*sentForm
	recent [formsKept]formID // a ring of the keys of forms
	next   int
}

type formID [sha256.Size]byte

type sentForm struct {
	mu   sync.Mutex // held while it runs
	done receipt
}

// do returns the receipt that cmd had if it has succeeded before, and else runs it.
func (o *once) do(cmd command, run func() receipt) receipt {
	form := o.find(sha256.Sum256(fmt.Appendf(nil, "%q", cmd)))
	form.mu.Lock()
	defer form.mu.Unlock()
	if form.done.Status == 0 || form.done.Failed() {
		form.done = run()
	}
	return form.done
}

func (o *once) find(id formID) *sentForm {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.forms == nil {
		o.forms = map[formID]*sentForm{}
	}
	if o.forms[id] == nil {
		delete(o.forms, o.recent[o.next])
		o.forms[id], o.recent[o.next], o.next = new(sentForm), id, (o.next+1)%formsKept
	}
	return o.forms[id]
}
