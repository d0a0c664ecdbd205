package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

var root = os.DirFS("../..")

// files returns the text of each file in the repository with the extension.
func files(t *testing.T, ext string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && name != "." && (d.Name()[0] == '.' || d.Name() == "testdata"):
			return fs.SkipDir
		case path.Ext(name) != ext:
			return nil
		}
		text, err := fs.ReadFile(root, name)
		texts[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		return err
	})
	if err != nil || len(texts) == 0 {
		t.Fatalf("found %d %s files: %v", len(texts), ext, err)
	}
	return texts
}

// lines drops the differences that indenting and aligning make.
func lines(code string) string {
	var b strings.Builder
	for line := range strings.Lines(code) {
		gap := byte('\n')
		for word := range strings.FieldsSeq(line) {
			b.WriteByte(gap)
			b.WriteString(word)
			gap = ' '
		}
	}
	return b.String() + "\n"
}

var (
	goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")
	block   = regexp.MustCompile("(?s)```.*?```")
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	nonSlug = regexp.MustCompile(`[^a-z0-9 _-]`)

	commentBlock = regexp.MustCompile(`(?m)(^//\t.*\n)+`)
)

func TestGoBlocksAreQuotedFromCompiledCode(t *testing.T) {
	sources := files(t, ".go")
	var compiled strings.Builder
	for _, code := range sources {
		compiled.WriteString(lines(code))
	}
	check := func(name, code string) {
		if !strings.Contains(compiled.String(), lines(code)) {
			t.Errorf("%s has a block that is in no Go file:\n%s", name, code)
		}
	}
	for name, page := range files(t, ".md") {
		for _, m := range goBlock.FindAllStringSubmatch(page, -1) {
			check(name, m[1])
		}
	}

	const guide = "core/doc.go"
	examples := commentBlock.FindAllString(sources[guide], -1)
	if len(examples) == 0 {
		t.Errorf("%s has no examples", guide)
	}
	for _, example := range examples {
		check(guide, strings.ReplaceAll(example, "//\t", ""))
	}
}

func hasHeading(page, anchor string) bool {
	for _, m := range heading.FindAllStringSubmatch(page, -1) {
		if strings.ReplaceAll(nonSlug.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	for name, page := range pages {
		for _, m := range link.FindAllStringSubmatch(block.ReplaceAllString(page, ""), -1) {
			target := name
			if m[1] != "" {
				target = path.Join(path.Dir(name), m[1])
			}
			if _, err := fs.Stat(root, target); err != nil || m[2] != "" && !hasHeading(pages[target], m[2]) {
				t.Errorf("%s has a dead link: %s", name, m[0])
			}
		}
		if strings.HasPrefix(name, "docs/") && !strings.Contains(pages["README.md"], "("+name+")") {
			t.Errorf("README.md does not list %s", name)
		}
	}
}

func TestEachFindingHasAHeading(t *testing.T) {
	_, err := weir.New(weir.Window(1, time.Second), weir.WithoutFindings("?"))
	_, codes, ok := strings.Cut(err.Error(), "the codes are ")
	if !ok {
		t.Fatalf("no codes in %q", err)
	}
	page := files(t, ".md")["docs/monitoring.md"]
	for code := range strings.SplitSeq(codes, ", ") {
		if !hasHeading(page, code) {
			t.Errorf("docs/monitoring.md has no heading for %s", code)
		}
	}
}
