package cli

import (
	"flag"
	"fmt"
)

// WatchRepeats returns a check, for after parsing, that no flag which takes a value was given
// twice. An error from Set would be simpler, but package flag prints the value with it,
// password and all.
func WatchRepeats(set *flag.FlagSet) (check func() error) {
	var repeated error
	set.VisitAll(func(f *flag.Flag) {
		if _, isSwitch := f.Value.(interface{ IsBoolFlag() bool }); !isSwitch {
			f.Value = &countedValue{Value: f.Value, again: func() {
				repeated = fmt.Errorf("-%s is given twice, but takes one value", f.Name)
			}}
		}
	})
	return func() error { return repeated }
}

type countedValue struct {
	flag.Value
	given bool
	again func()
}

func (v *countedValue) Set(text string) error {
	if v.given {
		v.again()
	}
	v.given = true
	return v.Value.Set(text)
}
