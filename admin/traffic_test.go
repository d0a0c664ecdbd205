package weiradmin_test

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestThePageAndTheJSONAgree(t *testing.T) {
	s := newSite(anyone)
	take(t, s.user.User("ann"), 1237)
	s.limits.For("forgotten")
	want(t, send(s, "GET", "/", ""), 200,
		`{"name":"by-user","rate":"3/min","key":"user","per_route":false,"shadow":false,"shared":false,"this_process":{"allowed":3,"refused":1234,`,
		`"most_refused":[{"client":"user:ann","refused":1234}],"keys":1`, `{"code":"never-registered","limiter":"forgotten"`)
	want(t, s.page(), 200, "<strong>3/min</strong> by user id, in memory", "Allowed</dt><dd>3<", "Refused</dt><dd>1,234<",
		"<code>ann<", "<td>1,234<", "Keys</dt><dd>1<", "never-registered", "this process’s alone",
		`class="allowed" d="M590 100v-2h8V100z"`, `class="refused" d="M590 98v-97h8V98z"`)
}

func TestFiguresCoverTheLastTenMinutes(t *testing.T) {
	s := newSite(anyone)
	take(t, s.user.User("ann"), 5)
	s.clock.Advance(9*time.Minute + 59*time.Second)
	take(t, s.user.User("ann"), 4)
	take(t, s.user.User("bob"), 8)
	f := s.figures(t, "by-user")
	if f.counts != (counts{9, 8}) || f.Steps[0] != (counts{3, 2}) || f.Steps[59] != (counts{6, 6}) ||
		!slices.Equal(f.MostRefused, []ranked{{"user:bob", 5}, {"user:ann", 3}}) {
		t.Errorf("just inside: %+v", f)
	}
	s.clock.Advance(time.Second)
	take(t, s.user.User("bob"), 1)
	f = s.figures(t, "by-user")
	if f.counts != (counts{6, 7}) || f.Steps[58] != (counts{6, 6}) || !slices.Equal(f.MostRefused, []ranked{{"user:bob", 6}, {"user:ann", 1}}) {
		t.Errorf("just outside: %+v", f)
	}
	s.clock.Advance(10 * time.Minute)
	if f = s.figures(t, "by-user"); f.counts != (counts{}) || len(f.MostRefused) > 0 {
		t.Errorf("when idle: %+v", f)
	}
	s.clock.Advance(-24 * time.Hour)
	take(t, s.user.User("bob"), 4)
	want(t, s.page(), 200, "</html>")
}

// refuse makes a refusal that leaves nothing in the limiter's own memory.
func refuse(t testing.TB, l *weir.Limiter, user string) {
	if d, _ := l.User(user).Take(t.Context(), 4); d.Allowed {
		t.Fatal("a cost over the limit was allowed")
	}
}

func heap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestAFloodOfStrangersHidesNobodyAndTakesNoMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("-short leaves out a flood")
	}
	s := newSite(anyone)
	for range 3 {
		refuse(t, s.user, "before")
	}
	before := heap()
	for i := range 100_000 {
		refuse(t, s.user, strconv.Itoa(i))
		if i >= 50_000 && i%250 == 0 {
			refuse(t, s.user, "during")
		}
	}
	if grown := heap() - before; grown > 512<<10 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	top := s.figures(t, "by-user").MostRefused
	if len(top) != 10 || top[0].Client != "user:during" || top[0].Refused < 150 || top[0].Refused > 200 ||
		top[1] != (ranked{"user:before", 3}) || top[2].Refused != 1 {
		t.Errorf("most refused: %v", top)
	}
}

func TestOnlyAClientThatIsSpelledOutHasALink(t *testing.T) {
	for id, link := range map[string]bool{"ann": true, " a&b": true, "\xff": true, strings.Repeat("a", 200): false} {
		s := newSite(anyone)
		refuse(t, s.user, id)
		take(t, s.key.Key(id), 4)
		if got := len(listedClient.FindAllString(s.page().Body.String(), -1)) == 1; got != link {
			t.Errorf("%q has a link: %v", id, got)
		}
	}
}

func TestNoCountIsLostInParallel(t *testing.T) {
	s := newSite(anyone)
	l := s.limits.For("hourly").Limit(100).Every(time.Hour).MustRegister()
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			for range 10 {
				take(t, l.User(fmt.Sprint(i%2)), 50)
				s.clock.Advance(3 * time.Second)
			}
			s.page()
		})
	}
	wg.Wait()
	if f := s.figures(t, "hourly"); f.counts != (counts{200, 3800}) || !slices.Equal(f.MostRefused, []ranked{{"user:0", 1900}, {"user:1", 1900}}) {
		t.Errorf("%+v, %v", f.counts, f.MostRefused)
	}
}

func TestRecordingAnAllowedRequestDoesNotAllocate(t *testing.T) {
	a := newSite(anyone).limits.For("wide").Rate(weir.Bucket(1e9, time.Second, 0)).MustRegister().User("ann")
	if n := testing.AllocsPerRun(100, func() { take(t, a, 1) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
