package keyfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	digestPrefix = "sha256:"
	maxName      = 200
	dateLayout   = "2006-01-02T15:04:05"
)

// parseLine reads a line that is trimmed and no comment. The first word is always the key.
func parseLine(line string, checkPlan func(string) error) (k Key, err error) {
	key, rest := cutWord(line)
	if k.digest, k.Text, err = parseKey(key); err != nil {
		return k, err
	}
	// A plan's name may have spaces and "=" in it, so the whole is tried first.
	whole, _, _ := strings.Cut(rest, "#")
	if k.Plan = strings.TrimSpace(whole); k.Plan != "" && checkPlan(k.Plan) != nil {
		if k.Terms, err = parseTerms(rest); err == nil && k.Plan != "" && k.Plan != Suspended {
			if err = checkPlan(k.Plan); err != nil && k.Customer != "" {
				err = fmt.Errorf(`%w (a name with spaces is written customer="NAME")`, err)
			}
		}
	}
	if k.Suspended = k.Plan == Suspended; k.Suspended {
		k.Plan = ""
	}
	return k, err
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// parseTerms reads what follows a key, in any order. The words that are left over are the plan.
func parseTerms(text string) (t Terms, err error) {
	var plan []string
	for err == nil && text != "" && text[0] != '#' {
		word, rest := cutWord(text)
		name, value, _ := strings.Cut(word, "=")
		switch name = strings.ToLower(name); {
		case name != "customer" && name != "from" || !strings.HasPrefix(strings.TrimSpace(text[len(name):]), "="):
			if word, _, hasComment := strings.Cut(word, "#"); hasComment {
				plan, rest = append(plan, word), ""
			} else {
				plan = append(plan, word)
			}
		case value == "":
			err = fmt.Errorf("%s= needs a value, with no space beside the =", name)
		case name == "customer" && t.Customer == "":
			t.Customer, rest, err = parseName(text[len("customer="):])
		case name == "from" && t.From == "":
			t.From, rest, err = parseDate(value, rest)
		default:
			err = fmt.Errorf("%s= is given twice", name)
		}
		text = rest
	}
	t.Plan = strings.Join(plan, " ")
	return t, err
}

// parseName reads the name that text starts with: one word, or any text in double quotes.
func parseName(text string) (name, rest string, err error) {
	name, rest = cutWord(text)
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		if name, rest, ok = strings.Cut(quoted, `"`); !ok {
			return "", "", errors.New("the customer's name lacks its closing quotation mark")
		}
	} else if strings.ContainsAny(name, `#,;"“”„`) || strings.IndexAny(name, "'‘") == 0 {
		return "", "", errors.New(`the customer's name has a comma, a semicolon, a "#" or a quotation mark; remove it, or write customer="NAME"`)
	}
	switch {
	case name == "" || len(name) > maxName || name != strings.TrimSpace(name) || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		err = fmt.Errorf("the customer's name must be from 1 to %d bytes of printable UTF-8, with no space around it", maxName)
	case isDigest(name):
		err = errors.New("the customer's name must not start with " + digestPrefix)
	}
	return name, strings.TrimSpace(rest), err
}

// parseDate reads a date, whose time of day may be the first word of rest.
func parseDate(text, rest string) (date, after string, err error) {
	if word, after := cutWord(rest); strings.Contains(word, ":") && strings.Trim(word, "0123456789:") == "" {
		text, rest = text+"T"+word, after
	}
	for _, missing := range []string{"T00:00:00", ":00", ""} {
		if t, err := time.Parse(dateLayout, strings.ToUpper(text)+missing); err == nil {
			return t.Format(dateLayout), rest, nil
		}
	}
	return "", "", errors.New("from= is not a date such as 2026-01-15 or 2026-01-15T09:00; it takes no zone, which is the plan's")
}

func isDigest(key string) bool {
	return len(key) >= len(digestPrefix) && strings.EqualFold(key[:len(digestPrefix)], digestPrefix)
}

// parseKey refuses what is more likely a slip than a key, since the real key would
// then silently count as unknown.
func parseKey(key string) (d digest, plain string, err error) {
	const otherwise = "; a key that really has one can be given as sha256:HEX"
	if isDigest(key) {
		sum, err := hex.DecodeString(key[len(digestPrefix):])
		if err != nil || len(sum) != sha256.Size {
			return d, "", errors.New("sha256: must be followed at once by 64 hexadecimal digits")
		}
		return digest(sum), "", nil
	}
	switch {
	case strings.Contains(key, "#"):
		return d, "", errors.New(`the key has a "#"; put a space before a comment` + otherwise)
	case strings.ContainsAny(key, ",;") || strings.HasSuffix(key, ":"):
		return d, "", errors.New("the key has a comma, a semicolon or a final colon; put a space between a key and its plan" + otherwise)
	case strings.ContainsAny(key, `"'`):
		return d, "", errors.New("the key has a quotation mark; write keys without them" + otherwise)
	case strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }):
		return d, "", errors.New("the key has a character that is invisible or not ASCII" + otherwise)
	}
	return digestOf(key), key, nil
}
