package weir_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestAPeriodPrintsItsName(t *testing.T) {
	equal(t, "names", fmt.Sprint(weir.Daily, weir.Weekly, weir.Monthly, weir.Yearly, weir.Period(9)), "day week month year Period(9)")
}

func TestRateInJSON(t *testing.T) {
	for text, rate := range map[string]weir.Rate{
		`""`:                     {},
		`"10/s burst 20, 5/min"`: weir.Bucket(10, time.Second, 20).And(weir.Window(5, time.Minute)),
	} {
		written, err := json.Marshal(rate)
		check(t, err)
		equal(t, "written", string(written), text)
		read := weir.Window(1, day)
		check(t, json.Unmarshal(written, &read))
		equal(t, "read back", read, rate)
	}
	for text, valid := range map[string]bool{`{}`: false, `null`: true, `"5/mni"`: false, `5`: false, `[]`: false, `{"limit":5}`: false} {
		rate := weir.Window(1, day)
		equal(t, text+" decodes", json.Unmarshal([]byte(text), &rate) == nil, valid)
		equal(t, "after "+text, rate, weir.Window(1, day))
	}
	_, err := json.Marshal(weir.Window(0, day))
	mentions(t, err, "limit 0")
}
