package weirredis

import (
	"strings"
	"testing"
)

const sampleLibrary = `local function clamp(x, most)
if x > most then return most, true end
return x
end
local function add(r, n) r.sum = r.sum + n end
local function first(list)
for i = 1, 9 do return list[i] end
end
`

func TestInline(t *testing.T) {
	got := inline("local r = {}\nr.sum = 0\nadd(r, 2 * 3)\nlocal x, cut = clamp(r.sum, 5)\nreturn x, 'r.sum'\n", sampleLibrary)
	const want = "local r_sum r_sum = 0 do local n_1 = 2 * 3 r_sum = r_sum + n_1 end " +
		"local x, cut repeat if r_sum > 5 then x, cut = 5, true break end x, cut = r_sum until true return x, 'r.sum' "
	if got = strings.ReplaceAll(got, "\n", " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestInlineRefusesWhatItWouldGetWrong(t *testing.T) {
	for name, program := range map[string]string{
		"within an expression":   "x = 1 + clamp(2, 3)",
		"the first of two calls": "x = clamp(2, 3) + math.abs(4)",
		"too few arguments":      "x = clamp(2)",
		"a target that shadows":  "local x = clamp(x, 3)",
		"a return within a loop": "x = first(KEYS)",
		"a table that escapes":   "local r = {}\nr.sum = 1\nreturn r",
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if cause, _ := recover().(string); !strings.Contains(cause, "cannot be put in line") {
					t.Errorf("it panicked with %q", cause)
				}
			}()
			t.Error(inline(program, sampleLibrary))
		})
	}
}
