package unsettled

import "sync"

// Locks keep a client from being blocked by charges that are about to be refunded,
// because a later limiter in the same middleware refuses them.
//
// A request holds its client's lock for reading while its charge is provisional.
// A refusal starts no block by itself. It is judged again under the lock for
// writing, when all that this process has charged the client is there to stay.
type Locks [256]sync.RWMutex

// Of returns the lock of the client whose key has that hash.
func (l *Locks) Of(hash uint64) *sync.RWMutex { return &l[hash%uint64(len(l))] }
