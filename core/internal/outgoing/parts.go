package outgoing

import (
	"context"
	"hash/maphash"
	"net/http"
	"regexp"
	"strings"
	"sync"
)

// A part is one of several budgets that an API keeps for a client: a resource of GitHub's,
// or a bucket of Discord's in one channel, guild or webhook. Only a response names it, so
// the process remembers which routes have led to which.
var parts = directory{names: table[name]{}, waiting: map[*call]waiter{}}

// A directory knows the parts of routes, and the calls that wait. It is safe for concurrent use.
type directory struct {
	mu      sync.Mutex
	names   table[name] // by route
	waiting map[*call]waiter
}

// A name is what a response calls its budget.
type name struct {
	text   string
	bucket bool // so each channel, guild or webhook has its own
}

type waiter struct {
	part   string // as far as was known when it began to wait
	recall context.CancelFunc
}

// mostPaths is the resource of all GitHub's paths but a few. It stands for the whole area
// of a path, such as /repos, or each new path would have to be refused once.
const mostPaths = "core"

var (
	validName = regexp.MustCompile(`^[\w.:-]{1,128}$`)
	idSegment = regexp.MustCompile(`/\d+\b`)
	area      = regexp.MustCompile(`^(?:/api)?(?:/v\d+)?/[^/]*`)
	owner     = regexp.MustCompile(`/(?:channels|guilds|webhooks)(/\d+)`)
	routeSeed = maphash.MakeSeed()
)

// route and area are hashes, since a path may be long and may hold a secret.
func (c *call) route() uint64 {
	return maphash.Comparable(routeSeed, [3]string{c.host, c.method, idSegment.ReplaceAllString(c.path, "/0")})
}

func (c *call) area() uint64 {
	return maphash.Comparable(routeSeed, [2]string{c.host, area.FindString(c.path)})
}

func (n name) partFor(c *call) string {
	if n.bucket {
		if m := owner.FindStringSubmatch(c.path); m != nil {
			return n.text + m[1]
		}
	}
	return n.text
}

// learn returns the part that the response to c names, or "".
func (d *directory) learn(c *call, h http.Header) (part string) {
	n := name{field(h, "X-Ratelimit-Bucket"), true}
	if n.text == "" {
		n = name{field(h, "X-Ratelimit-Resource"), false}
	}
	if !validName.MatchString(n.text) {
		return ""
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if route := c.route(); n.text == mostPaths {
		delete(d.names, route)
		d.names.set(c.area(), n)
	} else {
		d.names.set(route, n)
	}
	return n.partFor(c)
}

// concernsPart reports whether a pause is only for the part that its response names.
// GitHub's secondary limits and Discord's global one are for the whole client.
func concernsPart(h http.Header) bool {
	if field(h, "X-Ratelimit-Bucket") == "" {
		return isZero(field(h, "X-Ratelimit-Remaining"))
	}
	return !strings.EqualFold(field(h, "X-Ratelimit-Global"), "true") && field(h, "X-Ratelimit-Scope") != "global"
}

// find returns the part of c, or "" if none is known. d.mu must be held.
func (d *directory) find(c *call) string {
	if len(d.names) == 0 {
		return ""
	}
	n, known := d.names[c.route()]
	if !known {
		n = d.names[c.area()]
	}
	return n.partFor(c)
}

// join notes that c waits, until leave, and returns its part.
func (d *directory) join(c *call, recall context.CancelFunc) (part string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	part = d.find(c)
	d.waiting[c] = waiter{part, recall}
	return part
}

func (d *directory) leave(c *call) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.waiting, c)
}

// recall ends the waits of those who belong to a part that has paused, and did not know it.
func (d *directory) recall(host, part string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for c, w := range d.waiting {
		if c.host == host && w.part != part && d.find(c) == part {
			w.recall()
		}
	}
}
