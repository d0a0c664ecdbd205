package docs_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", path))
	check(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// validator returns what an editor does with a file: parse it, then apply the schema.
func validator(t *testing.T) func(content string) error {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(weirconfig.Schema()))
	check(t, err)
	compiler := jsonschema.NewCompiler()
	check(t, compiler.AddResource("weir.schema.json", doc))
	schema, err := compiler.Compile("weir.schema.json")
	check(t, err)
	return func(content string) error {
		var value any
		if err := yaml.Unmarshal([]byte(content), &value); err != nil {
			return err
		}
		return schema.Validate(value)
	}
}

// load supplies all that a file can ask of code.
func load(t *testing.T, content string) error {
	path := filepath.Join(t.TempDir(), "limits.yaml")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	check(t, os.WriteFile(filepath.Join(filepath.Dir(path), "keys.txt"), []byte("sk-ann\n"), 0o600))
	none := func(weir.Request) string { return "" }
	_, err := weirconfig.Load(path, weirconfig.Code{
		Defaults:  []weir.Option{weir.WithStore(new(weirtest.Store))},
		Keys:      map[string]func(weir.Request) string{"account": none},
		KnownKeys: func(string) bool { return true },
		Plan:      none,
		Logger:    slog.New(slog.DiscardHandler),
	})
	return err
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	validate := validator(t)
	for file, differs := range map[string]string{"good.txt": "loose", "bad.txt": "!"} {
		for _, c := range strings.Split(read(t, "config/testdata/"+file), "\n=== ")[1:] {
			title, content, _ := strings.Cut(c, "\n")
			want := (file == "good.txt") != strings.HasPrefix(title, differs)
			if err := validate(content); (err == nil) != want {
				t.Errorf("%s, %s: the schema says %v", file, title, err)
			}
		}
	}
}

func schemaKeys(t *testing.T) []string {
	var schema struct {
		Definitions struct {
			Settings struct{ Properties map[string]json.RawMessage }
		}
	}
	check(t, json.Unmarshal(weirconfig.Schema(), &schema))
	return slices.Sorted(maps.Keys(schema.Definitions.Settings.Properties))
}

func TestSchemaHasTheLoadersKeys(t *testing.T) {
	err := load(t, "limiters: {a: {zzzzzz: 1}}")
	if err == nil {
		t.Fatal("an unknown key loads")
	}
	_, list, _ := strings.Cut(err.Error(), "want one of ")
	if keys := slices.Sorted(strings.SplitSeq(list, ", ")); !slices.Equal(keys, schemaKeys(t)) {
		t.Errorf("the loader has %v, the schema %v", keys, schemaKeys(t))
	}
}

func TestEveryPlainOptionHasADocumentedKey(t *testing.T) {
	codeOnly := []string{"WithName", "WithClock", "WithLogger", "WithObserver", "WithCost", "WithSkip", "WithResponder", "WithUnavailableResponder", "WithStore", "WithUser",
		"WithRateLookup", "WithHeaderFunc", "WithFixes"}
	page := read(t, "docs/configuration.md")
	sources, err := filepath.Glob("../../core/options_*.go")
	if err != nil || len(sources) == 0 {
		t.Fatal("the core's options are not found:", err)
	}
	for _, source := range sources {
		for _, m := range regexp.MustCompile(`(?m)^func ([A-Z]\w*)\(.*\) Option \{`).FindAllStringSubmatch(read(t, "core/"+filepath.Base(source)), -1) {
			if !slices.Contains(codeOnly, m[1]) && !strings.Contains(page, "`"+m[1]+"`") {
				t.Errorf("weir.%s has no key in the table of keys", m[1])
			}
		}
	}
	for _, key := range schemaKeys(t) {
		if !strings.Contains(page, "| `"+key+"` |") {
			t.Errorf("%s is not in the table of keys", key)
		}
	}
}

func TestFilesInTheManualLoad(t *testing.T) {
	validate := validator(t)
	for _, page := range []string{"README.md", "docs/configuration.md"} {
		blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, page), -1)
		if len(blocks) == 0 {
			t.Errorf("%s shows no file", page)
		}
		for _, block := range blocks {
			if loadErr, schemaErr := load(t, block[1]), validate(block[1]); loadErr != nil || schemaErr != nil {
				t.Errorf("%s:\n%s\nloader: %v\nschema: %v", page, block[1], loadErr, schemaErr)
			}
		}
	}
}
