package headervalue

import (
	"encoding/base64"
	"strings"
)

const blanks = " \t"

// irregularSchemes are usually written otherwise than with one capital.
var irregularSchemes = []string{
	"ApiKey", "AWS", "AWS4-HMAC-SHA256", "DPoP", "GNAP", "HMAC", "HOBA", "JWT", "NTLM", "OAuth",
	"PrivateToken", "SCRAM-SHA-1", "SCRAM-SHA-256", "SharedKey", "SSWS", "vapid",
}

// Bearer returns the token in the value of an Authorization header, or "" if
// it is not the Bearer scheme with one token. It does not allocate.
func Bearer(value string) string {
	scheme, token := cutScheme(value)
	if !strings.EqualFold(scheme, "Bearer") || strings.ContainsAny(token, blanks) {
		return ""
	}
	return token
}

// credentials follows RFC 9110, section 11.4: the scheme ignores case, and any
// number of spaces follow it. The credential keeps its case.
func credentials(value string) string {
	scheme, credential := cutScheme(value)
	if scheme == "" {
		return value
	}
	usual := usualScheme(scheme)
	if usual == "Basic" {
		credential = zeroSpareBits(credential)
	}
	if len(value) == len(usual)+1+len(credential) && scheme == usual && value[len(usual)] == ' ' && strings.HasSuffix(value, credential) {
		return value
	}
	return usual + " " + credential
}

// cutScheme returns "" for a value with no scheme, such as a bare API key.
func cutScheme(value string) (scheme, credential string) {
	value = strings.Trim(value, blanks)
	for i, c := range []byte(value) {
		switch {
		case c == ' ' || c == '\t':
			return value[:i], strings.TrimLeft(value[i:], blanks)
		case c < ' ' || c > '~':
			return "", ""
		}
	}
	return "", ""
}

func usualScheme(scheme string) string {
	if scheme == "Bearer" {
		return scheme
	}
	for _, usual := range irregularSchemes {
		if len(scheme) == len(usual) && strings.EqualFold(scheme, usual) {
			return usual
		}
	}
	b := appendLower(make([]byte, 0, 64), scheme)
	for i, c := range b {
		if (i == 0 || b[i-1] == '-') && 'a' <= c && c <= 'z' {
			b[i] -= 'a' - 'A'
		}
	}
	return spelled(b, scheme)
}

// zeroSpareBits clears the bits before base64's padding. Decoders ignore them,
// which gives one password up to sixteen spellings.
func zeroSpareBits(encoded string) string {
	last := len(encoded) - 4
	if last < 0 || last%4 != 0 || !strings.HasSuffix(encoded, "=") {
		return encoded
	}
	var plain [3]byte
	var group [4]byte
	n, err := base64.StdEncoding.Decode(plain[:], []byte(encoded[last:]))
	if err != nil {
		return encoded
	}
	if base64.StdEncoding.Encode(group[:], plain[:n]); string(group[:]) == encoded[last:] {
		return encoded
	}
	return encoded[:last] + string(group[:])
}
