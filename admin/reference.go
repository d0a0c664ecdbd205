package weiradmin

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
)

// A reference is the page's own id for a client, and the query of that client's URL.
// It holds no secret in the clear.
type reference struct{ to, id string }

const (
	toCustomer = "customer"
	toUser     = "user"
	toAddress  = "ip"
	toEveryone = "everyone" // under the Global limiter that id names
	toEntry    = "entry"    // that may be a key, so id is sealed
)

// referenceIn returns the zero reference if the query has none.
func referenceIn(query url.Values) reference {
	for _, to := range []string{toCustomer, toUser, toAddress, toEveryone, toEntry} {
		if id := query.Get(to); id != "" {
			return reference{to, id}
		}
	}
	return reference{}
}

func (ref reference) query() url.Values { return url.Values{ref.to: {ref.id}} }

// url is relative, since only the browser knows the page's path.
func (ref reference) url() string { return "?" + ref.query().Encode() }

// An entry is sealed under a random cookie that only the operator's browser keeps. So
// any replica can open it, and a URL in a log, a history or a chat tells nothing.
const sealCookie = "weir_admin_seal"

// seal gives r a cookie for it, if it has none.
func seal(w http.ResponseWriter, r *http.Request, entry string) reference {
	cookie, err := r.Cookie(sealCookie)
	if err != nil {
		cookie = &http.Cookie{Name: sealCookie, Value: rand.Text()}
		setCookie(w, r, cookie.Name, cookie.Value)
		r.AddCookie(cookie)
	}
	return reference{toEntry, base64.RawURLEncoding.EncodeToString(sealer(cookie).Seal(nil, nil, []byte(entry), nil))}
}

func unseal(r *http.Request, id string) (entry string, _ *problem) {
	sealed, _ := base64.RawURLEncoding.DecodeString(id) // what is malformed does not open
	for _, cookie := range r.CookiesNamed(sealCookie) {
		if text, err := sealer(cookie).Open(nil, nil, sealed, nil); err == nil {
			return string(text), nil
		}
	}
	return "", problemf(http.StatusNotFound, "A key's page opens only in the browser that found it, and needs cookies. Enter the key again.")
}

func sealer(cookie *http.Cookie) cipher.AEAD {
	key := sha256.Sum256([]byte(cookie.Value))
	block, _ := aes.NewCipher(key[:])              // the size is right
	aead, _ := cipher.NewGCMWithRandomNonce(block) // it is AES
	return aead
}
