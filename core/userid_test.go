package weir_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

type (
	printedID  [16]byte
	objectID   [12]byte
	secret     [32]byte
	session    struct{ id string }
	employeeID int
)

func (id printedID) String() string               { return fmt.Sprint("id-", id[0]) }
func (id objectID) String() string                { return "ObjectID(…)" }
func (id *objectID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }
func (secret) String() string                     { return "token" }
func (s session) String() string                  { return s.id }
func (employeeID) String() string                 { return "employee" }

func TestUserIDsAsProgramsHoldThem(t *testing.T) {
	const nobody, stray = "", "stray"
	name, jwt := "ann", "eyJhbGciOiJub25lIn0.e30.x"
	for _, tt := range []struct {
		held any
		want string
	}{
		{printedID{7}, "id-7"},
		{&printedID{7}, "id-7"},
		{objectID{0xab}, "ab0000000000000000000000"},
		{[16]byte{0: 0xab, 4: 1, 6: 2, 8: 3, 15: 4}, "ab000000-0100-0200-0300-000000000004"},
		{float64(12345678901), "12345678901"},
		{float64(1<<53 - 1), "9007199254740991"},
		{float32(7), "7"},
		{json.Number("7"), "7"},
		{employeeID(7), "7"},
		{&name, "ann"},
		{printedID{}, nobody},
		{(*printedID)(nil), nobody},
		{7.5, stray},
		{float64(1 << 53), stray},
		{float32(1 << 24), stray},
		{math.NaN(), stray},
		{math.Inf(1), stray},
		{[12]byte{1}, stray},
		{secret{1}, stray},
		{session{"7"}, stray},
		{&session{"7"}, stray},
		{&jwt, stray},
	} {
		l, _ := limiter(t, weir.Window(1, time.Minute), weir.ByUser(), weir.WithUserKey(userKey{}), weir.WithProduction(false))
		what := fmt.Sprintf("%T %[1]v", tt.held)
		take(t, l.Actor(withUser(tt.held)), 1)
		spent := l.User(tt.want)
		if tt.want == nobody || tt.want == stray {
			spent = l.Actor(request(public))
		}
		equal(t, what+": remaining", peek(t, spent).Remaining, 0)
		equal(t, what+": a finding", codes(l.Doctor()) == "user-not-an-id", tt.want == stray)
	}
}
