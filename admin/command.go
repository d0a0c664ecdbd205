package weiradmin

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"
)

// maxBody leaves room for any key that a proxy would pass in a header.
const maxBody = 64 << 10

// A command is the body of a POST.
type command struct {
	Action  string `json:"action"`
	Limiter string `json:"limiter"`
	Kind    Kind   `json:"kind"`
	ID      string `json:"id"`
	For     string `json:"for"`

	Amount  json.Number `json:"amount"`
	GrantID string      `json:"grant_id"`

	// Only the page's own forms have these.
	once   string // new on each page, so that a form that is sent twice can be told
	client string // a reference
	budget string // a card's handle, or "" for all
	used   string // the count that the operator agreed to reset
}

// readCommand never reads the URL, which would end up in access logs.
func readCommand(w http.ResponseWriter, r *http.Request) (cmd command, _ *problem) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	var err error
	switch format, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); format {
	case "application/x-www-form-urlencoded":
		err = r.ParseForm()
		get := r.PostForm.Get
		cmd = command{
			Action: get("action"), Limiter: get("limiter"), Kind: Kind(get("kind")), ID: get("id"), For: get("for"),
			Amount: json.Number(strings.TrimSpace(get("amount"))), GrantID: get("grant_id"),
			once: get("once"), client: get("client"), budget: get("budget"), used: get("used"),
		}
	case "application/json":
		err = decode(r.Body, &cmd)
	default:
		return cmd, problemf(http.StatusUnsupportedMediaType, "Send application/json or application/x-www-form-urlencoded.")
	}
	if tooLarge := new(*http.MaxBytesError); errors.As(err, tooLarge) {
		return command{}, problemf(http.StatusRequestEntityTooLarge, "The request is over %d KiB.", maxBody>>10)
	} else if err != nil {
		return command{}, problemf(http.StatusBadRequest,
			"The request is not one form or JSON object with the strings action, limiter, kind, id, for and grant_id, and the number amount.")
	}
	cmd.ID, cmd.For = strings.TrimSpace(cmd.ID), strings.TrimSpace(cmd.For)
	return cmd, nil
}

func decode(body io.Reader, cmd *command) error {
	dec := json.NewDecoder(body)
	dec.DisallowUnknownFields()
	if err := dec.Decode(cmd); err != nil {
		return err
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return errors.Join(err, errors.New("more follows the object"))
	}
	return nil
}
