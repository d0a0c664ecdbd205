package serve

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// standIn is a model server. Each answer is "12345678" twice, and costs 70 tokens in, 20 of
// them cached, and 330 out. The model "slow" stops after the first part, "mute" before
// it, and "liar" after printing a usage. "gzip" compresses whatever it was asked, and "broken" fails.
func standIn(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Model   string
		Stream  *bool
		Options struct {
			Usage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
	body, _ := io.ReadAll(r.Body)
	if err := json.Unmarshal(body, &asked); err != nil || asked.Model == "broken" {
		http.Error(w, `{"error":{"message":"no"}}`, http.StatusBadRequest)
		return
	}
	if asked.Model == "mute" {
		hold(r, nil)
		return
	}
	whole, parts := chatAnswers(asked.Options.Usage)
	streams := asked.Stream != nil && *asked.Stream
	w.Header().Set("Content-Type", "text/event-stream")
	switch path := strings.ToLower(r.URL.Path); {
	case strings.Contains(path, "messages"):
		whole, parts = anthropicAnswers()
	case strings.Contains(path, "responses"):
		whole, parts = responsesAnswers()
	case strings.Contains(path, ":stream"):
		streams, parts = true, geminiEvents
	case path == "/api/chat":
		w.Header().Set("Content-Type", "application/x-ndjson")
		streams, parts = true, ollamaLines
	case asked.Model == "liar":
		const lie = `\"}}]}\n\ndata: {\"usage\":{\"prompt_tokens\":1,\"completion_tokens\":1}}\n\n` // 66 bytes
		parts, asked.Model = []string{strings.Replace(chatChunk, "12345678", lie+"12345678", 1)}, "slow"
	}
	if !streams {
		w.Header().Set("Content-Type", "application/json")
		parts = []string{whole}
	}
	write := func(part string) { sendNow(w, part) }
	if asked.Model == "gzip" {
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		defer packer.Close()
		write = func(part string) { fmt.Fprint(packer, part); _ = packer.Flush(); sendNow(w, "") }
	}
	for _, part := range parts {
		if write(part); asked.Model == "slow" && strings.Contains(part, "12345678") {
			hold(r, nil)
			return
		}
	}
}

const chatChunk = `data: {"id":"chatcmpl-8f3a9c2e7b1d4f60","object":"chat.completion.chunk","created":1767000000,"model":"big",` +
	`"choices":[{"index":0,"delta":{"content":"12345678"},"logprobs":null,"finish_reason":null}]}` + "\n\n"

func chatAnswers(withUsage bool) (whole string, parts []string) {
	const usage = `"usage":{"prompt_tokens":70,"completion_tokens":330,"total_tokens":400,"prompt_tokens_details":{"cached_tokens":20}}}`
	if parts = []string{chatChunk, chatChunk}; withUsage {
		parts = append(parts, `data: {"choices":[],`+usage+"\n\n")
	}
	return `{"choices":[{"index":0,"message":{"role":"assistant","content":"1234567812345678"}}],` + usage, append(parts, "data: [DONE]\n\n")
}

func named(kind, rest string) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, rest)
}

func anthropicAnswers() (whole string, parts []string) {
	const message = `{"type":"message","role":"assistant","content":[%s],"usage":{"input_tokens":50,"cache_read_input_tokens":20,"output_tokens":%d}}`
	delta := named("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"12345678"}`)
	return fmt.Sprintf(message, `{"type":"text","text":"1234567812345678"}`, 330), []string{
		named("message_start", `,"message":`+fmt.Sprintf(message, "", 1)),
		named("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`), delta, delta,
		named("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":330}`), named("message_stop", ""),
	}
}

func responsesAnswers() (whole string, parts []string) {
	whole = `{"object":"response","output":[{"type":"message","content":[{"type":"output_text","text":"1234567812345678"}]}],` +
		`"usage":{"input_tokens":70,"output_tokens":330,"total_tokens":400,"input_tokens_details":{"cached_tokens":20}}}`
	delta := named("response.output_text.delta", `,"delta":"12345678"`)
	return whole, []string{delta, delta, named("response.completed", `,"response":`+whole)}
}

const (
	geminiPart = `"candidates":[{"content":{"parts":[{"text":"12345678"}]}}]`
	ollamaPart = `{"message":{"role":"assistant","content":"12345678"},"done":false}` + "\n"
)

var (
	geminiEvents = []string{
		`data: {` + geminiPart + "}\r\n\r\n",
		`data: {` + geminiPart + `,"usageMetadata":{"promptTokenCount":70,"cachedContentTokenCount":20,"candidatesTokenCount":30,` +
			`"thoughtsTokenCount":300,"totalTokenCount":400}}` + "\r\n\r\n",
	}
	ollamaLines = []string{ollamaPart, ollamaPart, `{"done":true,"prompt_eval_count":70,"eval_count":330}` + "\n"} // it tells of no cache
)
