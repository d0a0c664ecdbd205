package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSkipsAreGroupedByProgram(t *testing.T) {
	const events = `not JSON
{"Action":"output","Package":"a","Test":"TestOne","Output":"    a_test.go:1: starting\n"}
{"Action":"output","Package":"b","Test":"TestOne","Output":"    b_test.go:1: nginx is not on PATH or in /usr/sbin\n"}
{"Action":"output","Package":"a","Test":"TestOne","Output":"    a_test.go:2: nginx is not on PATH; install it\n"}
{"Action":"skip","Package":"a","Test":"TestOne"}
{"Action":"skip","Package":"b","Test":"TestOne"}
{"Action":"output","Package":"a","Test":"TestTwo","Output":"    a_test.go:2: nginx is not on PATH; install it\n"}
{"Action":"skip","Package":"a","Test":"TestTwo"}
{"Action":"skip","Package":"a","Test":"TestThree"}
{"Action":"output","Package":"a","Test":"TestFour","Output":"    a_test.go:3: chatter\n"}
{"Action":"pass","Package":"a","Test":"TestFour"}
{"Action":"output","Package":"a","Output":"PASS\n"}
{"Action":"output","Package":"a","Output":"ok a\n"}
{"Action":"pass","Package":"a"}
{"Action":"output","Package":"c","Output":"? c [no test files]\n"}
{"Action":"skip","Package":"c"}`
	const want = `not JSON
ok a

Skipped by the test or by a flag:
  no reason was given
    a: TestThree

Skipped for want of a program:
  nginx
    a: TestOne and 1 more
    b: TestOne

1 passed, 0 failed and 4 skipped, counting subtests.
`
	var got strings.Builder
	if err := summarize(strings.NewReader(events), &got); err != nil || got.String() != want {
		t.Errorf("error %v, and the report:\n%s", err, &got)
	}
}

func TestItRunsGoTestAndShowsEachKindOfFailure(t *testing.T) {
	if testing.Short() {
		t.Skip("-short starts no go command")
	}
	t.Chdir(t.TempDir())
	t.Setenv("GOWORK", "off")
	const head = "package p\nimport \"testing\"\n"
	for name, text := range map[string]string{
		"go.mod":            "module sample\ngo 1.25\n",
		"skips/p_test.go":   head + `func TestSkip(t *testing.T) { if testing.Short() { t.Skip("wrk is not on PATH") } }`,
		"fails/p_test.go":   head + `func TestFail(t *testing.T) { t.Error("the wrong answer") }`,
		"crashes/p_test.go": head + `func TestCrash(t *testing.T) { go panic("out of the blue"); select {} }`,
		"broken/p_test.go":  head + `func TestBroken(t *testing.T) { missing() }`,
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args  []string
		fails bool
		parts []string
	}{
		{[]string{"./skips", "-short"}, false, []string{"  wrk\n    sample/skips: TestSkip\n"}},
		{[]string{"-vet=off"}, true, []string{"the wrong answer", "out of the blue", "undefined: missing", "sample/skips", "0 skipped"}},
	} {
		var out, errs strings.Builder
		if err := run(c.args, &out, &errs); (err != nil) != c.fails {
			t.Errorf("%q: error %v: %s", c.args, err, &errs)
		}
		for _, part := range c.parts {
			if !strings.Contains(out.String(), part) {
				t.Errorf("%q: no %q in:\n%s", c.args, part, &out)
			}
		}
	}
}
