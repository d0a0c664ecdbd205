// Package model reads what a request to a language model costs, from the request and its
// response as they pass. It knows the APIs of OpenAI, Anthropic, Ollama and Gemini.
//
//	dialect.go   what differs between the APIs
//	call.go      one request, and its cost in each unit
//	request.go   the settings in its body
//	input.go     the text in its body
//	bodies.go    the memory that holds bodies meanwhile
//	response.go  the usage in its response
//	tape.go      the response's bytes on their way to the client
//	scanner.go   JSON tokens, in constant memory
//	refusal.go   errors that the SDKs can read
package model

import (
	"regexp"
	"strings"
)

// A dialect is one API. Its fields are paths into JSON, in which arrays do not show.
type dialect struct {
	endings []string // of its URLs' paths, in lower case
	// What a response reports. The input is the sum of its fields, and so is the output.
	input, cached, output, total string
	text                         string // what the model wrote
	maxOutput                    string // in a request
	streams                      bool   // unless the request says otherwise
	// usageIsOptional means that a stream has no usage unless it is asked for.
	usageIsOptional bool
	// masks finds a query's parameter or a header, as "name=value" in lower case, that would
	// hide the usage or give the response another form.
	masks *regexp.Regexp

	request, response *field
}

var dialects = []*dialect{{
	endings: []string{"/completions"}, usageIsOptional: true,
	input: "usage.prompt_tokens", cached: "usage.prompt_tokens_details.cached_tokens",
	output: "usage.completion_tokens", total: "usage.total_tokens",
	text: "content choices.text " +
		"choices.{delta,message}.{content,refusal,reasoning,reasoning_content,audio.transcript} " +
		"choices.{delta,message}.{tool_calls.function,function_call}.{name,arguments}",
	maxOutput: "max_tokens max_completion_tokens",
}, {
	endings: []string{"/embeddings"},
	input:   "usage.prompt_tokens", total: "usage.total_tokens",
}, {
	endings: []string{"/responses"},
	input:   "{,response.}usage.input_tokens", cached: "{,response.}usage.input_tokens_details.cached_tokens",
	output: "{,response.}usage.output_tokens", total: "{,response.}usage.total_tokens",
	text:      "delta output.{content.text,summary.text,arguments,input}",
	maxOutput: "max_output_tokens",
}, {
	endings: []string{"/v1/messages"},
	input:   "{,message.}usage.{input_tokens,cache_creation_input_tokens,cache_read_input_tokens}",
	cached:  "{,message.}usage.cache_read_input_tokens", output: "{,message.}usage.output_tokens",
	text:      "{delta,content,content_block}.{text,thinking,partial_json,input}",
	maxOutput: "max_tokens",
}, {
	endings: []string{"/api/chat", "/api/generate"}, streams: true,
	input: "prompt_eval_count", output: "eval_count",
	text:      "response thinking message.{content,thinking,tool_calls}",
	maxOutput: "options.num_predict",
}, {
	endings: []string{"/api/embed"},
	input:   "prompt_eval_count",
}, {
	endings: []string{":generatecontent", geminiStream},
	input:   "usageMetadata.{promptTokenCount,toolUsePromptTokenCount}", cached: "usageMetadata.cachedContentTokenCount",
	output: "usageMetadata.{candidatesTokenCount,thoughtsTokenCount}", total: "usageMetadata.totalTokenCount",
	text:      "candidates.content.parts.{text,functionCall,executableCode}",
	maxOutput: "{generationConfig,generation_config}.{maxOutputTokens,max_output_tokens}",
	masks:     regexp.MustCompile(`^(\$?(fields|callback)=|\$?alt=(proto|media)|x-goog-fieldmask=)`),
}}

const geminiStream = ":streamgeneratecontent"

// modelInPath finds a model that is named in the path, as for Gemini and Azure. Such a
// server ignores one in the body.
var modelInPath = regexp.MustCompile(`/([^/]+):(?:stream)?generatecontent$|/deployments/([^/]+)/`)

// A role is what a field means. A field may have several.
type role uint16

const (
	inputCount role = 1 << iota
	cachedCount
	outputCount
	totalCount
	outputText
	choiceList

	modelName
	streamFlag
	backgroundFlag
	streamOptions
	usageFlag
	outputLimit

	counts = inputCount | cachedCount | outputCount | totalCount
)

// A field is a place in a JSON value, with the places below it that matter.
type field struct {
	role  role
	below map[string]*field
	slot  int // of a count. Those of one name share it, so the last one stands.
}

// maxSlots is the most counts that a dialect has.
const maxSlots = 6

func init() {
	for _, d := range dialects {
		d.request, d.response = new(field), new(field)
		for r, paths := range map[role]string{modelName: "model", streamFlag: "stream", backgroundFlag: "background", outputLimit: d.maxOutput} {
			d.request.add(r, paths, nil)
		}
		slots := map[string]int{}
		for r, paths := range map[role]string{inputCount: d.input, cachedCount: d.cached, outputCount: d.output, totalCount: d.total} {
			d.response.add(r, paths, slots)
		}
		if d.response.add(outputText, d.text, nil); d.usageIsOptional {
			d.request.add(streamOptions, "stream_options", nil)
			d.request.add(usageFlag, "stream_options.include_usage", nil)
			d.response.add(choiceList, "choices", nil)
		}
	}
}

// add gives r to each of the paths, in which a{b,c} stands for ab and ac.
func (f *field) add(r role, paths string, slots map[string]int) {
	for path := range strings.FieldsSeq(paths) {
		if before, rest, ok := strings.Cut(path, "{"); ok {
			choices, after, _ := strings.Cut(rest, "}")
			for choice := range strings.SplitSeq(choices, ",") {
				f.add(r, before+choice+after, slots)
			}
			continue
		}
		at, name := f, ""
		for name = range strings.SplitSeq(path, ".") {
			if at.below == nil {
				at.below = map[string]*field{}
			}
			if at.below[name] == nil {
				at.below[name] = new(field)
			}
			at = at.below[name]
		}
		if _, known := slots[name]; slots != nil && !known {
			slots[name] = len(slots)
		}
		at.role, at.slot = at.role|r, slots[name]
	}
}
