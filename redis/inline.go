package weirredis

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// inline returns a Lua program with the body of a named function in the place of each call
// of it, and a local variable for each field of a table that is declared as {}. The functions are
// the library's and the program's own, which take precedence. Their free variables are the program's.
//
// It knows only the plain Lua of this package, as [join] returns it, and panics at what it cannot
// put in line: a call must be a whole statement, a whole right side or all that is returned, and
// no function may return from within a loop.
func inline(program, library string) string {
	in := inliner{functions: map[string]function{}}
	in.define(statements(library))
	return strings.Join(withoutTables(in.expand(in.define(statements(program)))), "\n") + "\n"
}

type inliner struct {
	functions map[string]function
	copies    int // so far. Its number makes the variables of each copy its own.
}

type function struct{ parameters, body []string }

var (
	continued   = regexp.MustCompile(`(,|\.\.|\band|\bor)\n`)
	opening     = regexp.MustCompile(`\b(then|do|else|function [\w.]+\(.*?\)) `)
	closing     = regexp.MustCompile(` (end|else|elseif)\b`)
	definition  = regexp.MustCompile(`^(?:local )?function ([\w.]+)\((.*)\)$`)
	declaration = regexp.MustCompile(`^(?:local|for) (\w+(?:, \w+)*)`)
	assignment  = regexp.MustCompile(`^(local )?([\w., ]+) = (.*)$`)
	invocation  = regexp.MustCompile(`([\w.]+)\(`)
	simple      = regexp.MustCompile(`^[\w.]+$`)
	reference   = regexp.MustCompile(`'[^']*'|\b[A-Za-z_]\w*(?:\.\w+)*`) // or a string, to pass it by
)

// statements returns a line for each statement, and for each opening and end of a block.
func statements(source string) []string {
	source = continued.ReplaceAllString(source, "$1 ")
	source = closing.ReplaceAllString(opening.ReplaceAllString(source, "$1\n"), "\n$1")
	return strings.Split(strings.TrimSpace(source), "\n")
}

// depth returns 1 for a line that opens a block, and -1 for one that ends it.
func depth(line string) int {
	switch {
	case line == "end":
		return -1
	case strings.HasPrefix(line, "if "), isLoop(line), line == "do", definition.MatchString(line):
		return 1
	}
	return 0
}

func isLoop(line string) bool { return strings.HasSuffix(line, " do") }

// define takes the named functions out of lines, and returns the rest.
func (in *inliner) define(lines []string) (rest []string) {
	for i := 0; i < len(lines); i++ {
		m := definition.FindStringSubmatch(lines[i])
		if m == nil {
			rest = append(rest, lines[i])
			continue
		}
		first := i + 1
		for open := 1; open > 0; open += depth(lines[i]) {
			i++
		}
		in.functions[m[1]] = function{list(m[2]), lines[first:i]}
	}
	return rest
}

// list splits text at the commas that are outside parentheses. It returns nil if one of those
// closes that has not opened.
func list(text string) []string {
	items, open, first := []string{}, 0, 0
	for i, r := range text + "," {
		switch {
		case r == '(':
			open++
		case r == ')' && open == 0:
			return nil
		case r == ')':
			open--
		case r == ',' && open == 0 && text != "":
			items, first = append(items, strings.TrimSpace(text[first:i])), i+1
		}
	}
	return items
}

func (in *inliner) expand(lines []string) (expanded []string) {
	for _, line := range lines {
		isLocal, targets, value := false, "", line
		if m := assignment.FindStringSubmatch(line); m != nil {
			isLocal, targets, value = m[1] != "", m[2], m[3]
		}
		name, rest, _ := strings.Cut(value, "(")
		f, known := in.functions[name]
		if arguments := list(strings.TrimSuffix(rest, ")")); known && arguments != nil && len(arguments) == len(f.parameters) {
			if isLocal {
				expanded = append(expanded, "local "+targets)
				refuse(slices.ContainsFunc(reference.FindAllString(rest, -1), func(name string) bool { return slices.Contains(list(targets), name) }), line)
			}
			expanded = append(expanded, in.expand(in.copyOf(f, arguments, targets))...)
			continue
		}
		for _, m := range invocation.FindAllStringSubmatch(line, -1) {
			_, known := in.functions[m[1]]
			refuse(known, line)
		}
		expanded = append(expanded, line)
	}
	return expanded
}

func refuse(unfit bool, line string) {
	if unfit {
		panic("weirredis: this Lua cannot be put in line: " + line)
	}
}

// copyOf returns f's body for one call. It returns by assigning to the targets, and then
// if need be by breaking out of a loop that runs once.
func (in *inliner) copyOf(f function, arguments []string, targets string) (lines []string) {
	in.copies++
	own, assigned := slices.Clone(f.parameters), []string{}
	for _, line := range f.body {
		if m := declaration.FindStringSubmatch(line); m != nil {
			own = append(own, list(m[1])...)
		}
		if m := assignment.FindStringSubmatch(line); m != nil {
			assigned = append(assigned, list(m[2])...)
		}
	}
	names := map[string]string{}
	for _, name := range own {
		names[name] = fmt.Sprint(name, "_", in.copies)
	}
	for i, name := range f.parameters {
		// An argument that the call cannot change needs no copy.
		table, _, isField := strings.Cut(arguments[i], ".")
		if simple.MatchString(arguments[i]) && !slices.Contains(assigned, name) && !slices.Contains(assigned, arguments[i]) &&
			(!isField || !slices.Contains(arguments, table)) {
			names[name] = arguments[i]
		} else {
			lines = append(lines, "local "+names[name]+" = "+arguments[i])
		}
	}

	body := f.body
	if targets != "" && !strings.HasPrefix(body[len(body)-1], "return") {
		body = append(slices.Clip(body), "return")
	}
	var loops []bool // whether each open block is one
	for i, line := range body {
		if depth(line) > 0 {
			loops = append(loops, isLoop(line))
		} else if depth(line) < 0 {
			loops = loops[:len(loops)-1]
		}
		line = renamed(line, names)
		results, returns := strings.CutPrefix(line+" ", "return ")
		if !returns {
			lines = append(lines, line)
			continue
		}
		refuse(slices.Contains(loops, true), line)
		if results = strings.TrimSpace(results); targets != "" || results != "" {
			lines = append(lines, cmp.Or(targets, "local _")+" = "+cmp.Or(results, "nil"))
		}
		if i < len(body)-1 {
			lines = append(lines, "break")
		}
	}
	if slices.Contains(lines, "break") {
		return slices.Concat([]string{"repeat"}, lines, []string{"until true"})
	}
	return slices.Concat([]string{"do"}, lines, []string{"end"})
}

func renamed(line string, names map[string]string) string {
	return reference.ReplaceAllStringFunc(line, func(path string) string {
		name, _, _ := strings.Cut(path, ".")
		return cmp.Or(names[name], name) + path[len(name):]
	})
}

// withoutTables makes a variable of each field of the tables that lines declare as {}.
func withoutTables(lines []string) []string {
	fields, declared := map[string]map[string]bool{}, map[int][]string{} // by table, and the tables by line
	for i, line := range lines {
		if m := assignment.FindStringSubmatch(line); m != nil && m[1] != "" && strings.Trim(m[3], "{}, ") == "" {
			declared[i] = list(m[2])
			for _, table := range declared[i] {
				fields[table] = map[string]bool{}
			}
			continue
		}
		lines[i] = reference.ReplaceAllStringFunc(line, func(path string) string {
			table, field, _ := strings.Cut(path, ".")
			if fields[table] == nil {
				return path
			}
			refuse(field == "", line)
			path = strings.ReplaceAll(path, ".", "_")
			fields[table][path] = true
			return path
		})
	}
	for i, tables := range declared {
		var names []string
		for _, table := range tables {
			names = append(names, slices.Sorted(maps.Keys(fields[table]))...)
		}
		lines[i] = "local " + strings.Join(names, ", ")
	}
	return lines
}
