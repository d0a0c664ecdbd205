package clientkey

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// UserID spells a string, a whole number or a binary id such as a UUID, of a
// named type or behind a pointer too. Anything else is returned as stray.
func UserID(value any) (id string, stray any) {
	v := reflect.Indirect(reflect.ValueOf(value))
	switch {
	case !v.IsValid(): // nil, or a nil pointer
		return "", nil
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10), nil
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10), nil
	case v.Kind() == reflect.String && !looksLikeJWT(v.String()):
		return v.String(), nil
	case v.CanFloat() && isExactInteger(v):
		return strconv.FormatInt(int64(v.Float()), 10), nil
	case isBinaryID(v.Type()) && v.IsZero(): // as uuid.Nil is
		return "", nil
	case isBinaryID(v.Type()):
		if id = spellBinaryID(v); id != "" {
			return id, nil
		}
	}
	return "", value
}

// isExactInteger is false of a float so large that several ids round to it.
func isExactInteger(v reflect.Value) bool {
	bound := float64(1 << 53)
	if v.Kind() == reflect.Float32 {
		bound = 1 << 24
	}
	f := v.Float()
	return f == math.Trunc(f) && math.Abs(f) < bound
}

// isBinaryID goes by the sizes of an ObjectID or xid, a UUID or ULID, and a
// KSUID. A longer array is more likely a token.
func isBinaryID(t reflect.Type) bool {
	return t.Kind() == reflect.Array && t.Elem() == reflect.TypeFor[byte]() && (t.Len() == 12 || t.Len() == 16 || t.Len() == 20)
}

// spellBinaryID returns "" for an id that has no known spelling.
func spellBinaryID(v reflect.Value) string {
	pointer := reflect.New(v.Type()) // has the methods of both receivers
	pointer.Elem().Set(v)
	switch id := pointer.Interface().(type) {
	case encoding.TextMarshaler: // first, since an ObjectID's String is for debugging
		if text, err := id.MarshalText(); err == nil {
			return string(text)
		}
	case fmt.Stringer:
		return id.String()
	default:
		if b := pointer.Elem().Bytes(); len(b) == 16 {
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}
	}
	return ""
}

// looksLikeJWT spots a token, which is no id: a client can get or make a new one at will.
func looksLikeJWT(s string) bool {
	s = strings.TrimPrefix(s, "Bearer ")
	return strings.HasPrefix(s, "eyJ") && strings.Count(s, ".") == 2
}
