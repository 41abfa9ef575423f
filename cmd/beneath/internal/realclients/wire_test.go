//go:build clients && linux

package realclients

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A request is the part of a request, in any of the four formats, that offers tools.
type request struct {
	Tools []declaration `json:"tools"`
	Input []struct {
		Tools []declaration `json:"tools"`
	} `json:"input"`
}

// A declaration is one tool or a group of them.
type declaration struct {
	Name        string        `json:"name"`
	Description string        `json:"description"`
	Deferred    bool          `json:"defer_loading"`        // hidden from the model until it searches
	Function    *declaration  `json:"function"`             // chat completions
	Members     []declaration `json:"tools"`                // a namespace of responses
	Functions   []declaration `json:"functionDeclarations"` // Gemini
}

type toolName struct {
	namespace, name string
	scripted        bool // the model calls it from JavaScript, which it hands to the tool scriptRunner
}

// Codex gives its default model one tool that runs JavaScript, and declares others in its description.
const scriptRunner = "exec"

var scriptedTool = regexp.MustCompile(`declare const tools: \{ (\w+)\(`)

// offered returns the tools that the model can call at once.
func (r request) offered() []toolName {
	names := toolNames("", r.Tools)
	for _, item := range r.Input {
		names = append(names, toolNames("", item.Tools)...)
	}
	return names
}

func toolNames(namespace string, declarations []declaration) (names []toolName) {
	for _, d := range declarations {
		switch {
		case d.Deferred:
		case d.Function != nil:
			names = append(names, toolName{name: d.Function.Name})
		case d.Members != nil || d.Functions != nil:
			names = append(names, toolNames(d.Name, slices.Concat(d.Members, d.Functions))...)
		case d.Name == scriptRunner:
			for _, match := range scriptedTool.FindAllStringSubmatch(d.Description, -1) {
				names = append(names, toolName{namespace: namespace, name: match[1], scripted: true})
			}
		default:
			names = append(names, toolName{namespace: namespace, name: d.Name})
		}
	}
	return names
}

// A toolUse is a call as the client must be told it.
type toolUse struct {
	toolName
	id   string
	args map[string]string
}

// A format returns the server-sent events of one answer: the use, or if that is nil, lastWords.
type format func(use *toolUse) string

const lastWords = "Done."

func formatAt(path string) format {
	switch {
	case strings.HasSuffix(path, "/v1/messages"):
		return messages
	case strings.HasSuffix(path, "/responses"):
		return responses
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return generateContent
	case strings.HasSuffix(path, "/chat/completions"):
		return chatCompletions
	}
	return nil
}

type object = map[string]any

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func data(fields object) string { return "data: " + encode(fields) + "\n\n" }

func event(kind string, fields object) string {
	fields["type"] = kind
	return fmt.Sprintf("event: %s\n%s", kind, data(fields))
}

// messages is Anthropic's format.
func messages(use *toolUse) string {
	block := object{"type": "text", "text": ""}
	delta := object{"type": "text_delta", "text": lastWords}
	id, stop := "last", "end_turn"
	if use != nil {
		block = object{"type": "tool_use", "id": use.id, "name": use.name, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": encode(use.args)}
		id, stop = use.id, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	message := object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "mock", "content": []object{}, "usage": usage}
	return event("message_start", object{"message": message}) +
		event("content_block_start", object{"index": 0, "content_block": block}) +
		event("content_block_delta", object{"index": 0, "delta": delta}) +
		event("content_block_stop", object{"index": 0}) +
		event("message_delta", object{"delta": object{"stop_reason": stop}, "usage": usage}) +
		event("message_stop", object{})
}

// responses is OpenAI's newer format.
func responses(use *toolUse) string {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": lastWords}}}
	switch {
	case use == nil:
	case use.scripted:
		argument := encode(use.args)
		if whole, isText := use.args[""]; isText {
			argument = encode(whole)
		}
		script := fmt.Sprintf("try { text(await tools.%s(%s)) } catch (e) { text(String(e)) }", use.name, argument)
		item = object{"type": "custom_tool_call", "call_id": use.id, "namespace": use.namespace, "name": scriptRunner, "input": script}
	default:
		item = object{"type": "function_call", "call_id": use.id, "namespace": use.namespace, "name": use.name, "arguments": encode(use.args)}
	}
	return event("response.created", object{"response": object{"id": "response"}}) +
		event("response.output_item.done", object{"item": item}) +
		event("response.completed", object{"response": object{"id": "response"}})
}

// generateContent is Google's format.
func generateContent(use *toolUse) string {
	part := object{"text": lastWords}
	if use != nil {
		part = object{"functionCall": object{"name": use.name, "args": use.args}}
	}
	content := object{"role": "model", "parts": []object{part}}
	return data(object{"candidates": []object{{"content": content, "finishReason": "STOP"}}})
}

// chatCompletions is OpenAI's older format.
func chatCompletions(use *toolUse) string {
	delta, stop := object{"role": "assistant", "content": lastWords}, "stop"
	if use != nil {
		function := object{"name": use.name, "arguments": encode(use.args)}
		calls := []object{{"index": 0, "id": use.id, "type": "function", "function": function}}
		delta, stop = object{"role": "assistant", "tool_calls": calls}, "tool_calls"
	}
	return data(object{"choices": []object{{"index": 0, "delta": delta}}}) +
		data(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": stop}}}) +
		"data: [DONE]\n\n"
}
