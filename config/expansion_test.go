package weirconfig_test

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"strings"
	"testing"

	weirconfig "github.com/weir/weir/config"
)

func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func inUTF16(ascii string) string {
	text := []byte{0xff, 0xfe}
	for _, r := range ascii {
		text = binary.LittleEndian.AppendUint16(text, uint16(r))
	}
	return string(text)
}

func TestASmallFileStaysSmall(t *testing.T) {
	if testing.Short() {
		t.Skip("measuring the heap is slow")
	}
	const rest = "---\nlimiters: {a: {rate: 1/s}}\nx-tags:\n"
	long := strings.Repeat("a", 20_000)
	tagged := "%TAG !e! " + long + "\n" + rest + strings.Repeat("- !e!a b\n", 10_000)
	for name, content := range map[string]string{
		"a long prefix":          tagged,
		"in UTF-16":              inUTF16(tagged),
		"after a rare line end":  "#%TAG a b\u0085" + tagged,
		"in a second document":   "limiters: {a: {rate: 1/s}}\n...\n" + tagged,
		"for the primary handle": "%TAG ! " + long + "\n" + rest + strings.Repeat("- !a b\n", 10_000),
		"many directives":        numbered("%%TAG !e%d! a\n", 10_000) + rest,
		"a repeated key, merged": "x-a: &a {" + strings.Repeat("a,", 4000) + "}\nlimiters: {a: {<<: [" + strings.Repeat("*a,", 10_000) + "]}}",
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, content)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := weirconfig.Load(path, weirconfig.Code{})
			runtime.ReadMemStats(&after)
			wantError(t, err, "expand the file")
			if spent := after.TotalAlloc - before.TotalAlloc; spent > 50<<20 {
				t.Errorf("allocated %d MiB", spent>>20)
			}
		})
	}
	s := start(t, "%TAG !y! tag:yaml.org,2002:\n---\nlimiters: {a: {rate: !y!str 1/s}}", weirconfig.Code{})
	equal(t, "the rate under a modest directive", s.rate("a"), "1/s")
}

func TestRepeatedPlansStaySmall(t *testing.T) {
	if testing.Short() {
		t.Skip("measuring the heap is slow")
	}
	const limiters, plans = 100, 200
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	s := start(t, "x-a: &a {"+numbered("p%d: 1/s,", plans)+"}\nlimiters:\n"+numbered("  l%d: {rate: 1/s, plans: *a}\n", limiters), everything())
	if each := (heap() - before) / (limiters * plans); each > 200 {
		t.Errorf("each plan holds %d bytes", each)
	}
	runtime.KeepAlive(s)
}
