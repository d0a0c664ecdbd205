package model

// A place is a member's name, and that of the member that it is in.
type place struct{ parent, name string }

// media are the places of pictures, sounds and files, whose length says little of their cost.
var media = map[place]bool{
	{"", "images"}: true, {"messages", "images"}: true,
	{"content", "image_url"}: true, {"output", "image_url"}: true, {"content", "file_data"}: true,
	{"content", "video_url"}: true, {"content", "audio_url"}: true, {"input_audio", "data"}: true, {"file", "file_data"}: true,
	{"inlineData", "data"}: true, {"inline_data", "data"}: true,
}

// freeForm are the names under which the client also chooses the names, so that all of it
// reaches the model and none is media.
var freeForm = map[string]bool{
	"tools": true, "functions": true, "arguments": true, "args": true, "response": true, "format": true, "response_format": true,
	"schema": true, "responseSchema": true, "responseJsonSchema": true, "documents": true, "chat_template_kwargs": true,
}

const (
	// maxNesting is beyond that of any message, and keeps the stack small.
	maxNesting = 16
	// maxLabel is beyond the length of any role, type or member's name in the APIs.
	maxLabel = 32
	// tokenBytes is the text that a number in a list stands for: it is a token already.
	tokenBytes = 4
)

// input reads a member's value, and returns how many bytes of it are text for the model.
func (s *scanner) input(parent, name string, depth int) (size int64) {
	if media[place{parent, name}] {
		s.skip()
		return 0
	}
	if freeForm[name] || name == "input" && parent == "content" || depth > maxNesting {
		return s.allText()
	}
	switch s.kind() {
	case '"':
		if size = s.text(); (name == "role" || name == "type") && size <= maxLabel {
			return 0
		}
	case '[':
		for s.step(); s.more(); size += s.input(parent, name, depth+1) {
			if s.kind() == '0' {
				size += tokenBytes
			}
		}
	case '{':
		return s.inputObject(name, depth)
	default:
		s.step()
	}
	return size
}

func (s *scanner) inputObject(name string, depth int) (size int64) {
	// Anthropic's source has its data as text or as media, by its type.
	var data int64
	isText := false
	for s.step(); s.more(); {
		member := string(s.word())
		switch isSource := name == "source" && s.kind() == '"'; {
		case isSource && member == "type":
			isText = string(s.word()) == "text" || isText
		case isSource && member == "data":
			data += s.text()
		case len(member) > maxLabel:
			size += int64(len(member)) + s.allText()
		default:
			size += s.input(name, member, depth+1)
		}
	}
	if isText {
		size += data
	}
	return size
}
