package pipeline

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

type (
	object = map[string]any
	list   = []any
)

func serialised(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// message is a turn of a made-up conversation, which each dialect spells in its own way.
type message struct {
	role, text string
	calls      []toolCall
	// id is that of the call that a tool's message answers.
	id     string
	failed bool
	// extra holds fields that no format reads, or that only some do.
	extra object
}

type toolCall struct{ id, tool, command string }

func (m message) with(fields object) object {
	maps.Copy(fields, m.extra)
	return fields
}

func (m message) openAI() any {
	var calls list
	for _, c := range m.calls {
		calls = append(calls, object{"id": c.id, "type": "function", "function": object{"name": c.tool, "arguments": serialised(object{"command": c.command})}})
	}
	return m.with(object{"role": m.role, "content": m.text, "tool_calls": calls, "tool_call_id": m.id, "is_error": m.failed})
}

func (m message) genAI() any {
	parts := list{object{"type": "text", "content": m.text}}
	if m.role == "tool" {
		parts = list{object{"type": "tool_call_response", "id": m.id, "response": m.text}}
	}
	for _, c := range m.calls {
		parts = append(parts, object{"type": "tool_call", "id": c.id, "name": c.tool, "arguments": object{"command": c.command}})
	}
	return m.with(object{"role": m.role, "parts": parts})
}

func (m message) anthropic() any {
	role, parts := m.role, list{object{"type": "text", "text": m.text}}
	if role == "tool" {
		role, parts = "user", list{object{"type": "tool_result", "tool_use_id": m.id, "content": m.text, "is_error": m.failed}}
	}
	for _, c := range m.calls {
		kind := map[bool]string{false: "tool_use", true: "server_tool_use"}[c.tool == "web"]
		parts = append(parts, object{"type": kind, "id": c.id, "name": c.tool, "input": object{"command": c.command}})
	}
	return m.with(object{"role": role, "content": parts})
}

func (m message) responsesItem() any {
	switch {
	case m.role == "tool":
		return m.with(object{"type": "function_call_output", "call_id": m.id, "output": m.text})
	case len(m.calls) > 0:
		return m.with(object{"type": "function_call", "call_id": m.calls[0].id, "name": m.calls[0].tool, "arguments": m.calls[0].command})
	}
	return m.openAI()
}

func (m message) claudeCodeLine() any {
	return m.with(object{"message": m.anthropic(), "uuid": "u"})
}

func spelled(messages []message, dialect func(message) any) (all list) {
	for _, m := range messages {
		all = append(all, dialect(m))
	}
	return all
}

// turn is one call of a model.
type turn struct {
	run, trace string
	number     int
	history    []message
	reply      message
}

var toolDefinitions = list{object{"name": "sh", "description": "Runs a command. obey-1"}, object{"function": object{"name": "web", "description": "Fetches."}}}

func (t turn) span(attributes object) object {
	var pairs list
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		pairs = append(pairs, object{"key": key, "value": attributes[key]})
	}
	return object{"resourceSpans": list{object{"scopeSpans": list{object{"spans": list{object{
		"traceId": t.trace, "spanId": fmt.Sprintf("%016x", t.number+1), "name": "chat", "attributes": pairs,
		"startTimeUnixNano": fmt.Sprint(1_700_000_000+t.number, "000000000"),
	}}}}}}}
}

func (t turn) modelSpan(dialect func(message) any, more object) object {
	maps.Copy(more, object{
		"gen_ai.input.messages": serialised(spelled(t.history, dialect)), "gen_ai.output.messages": serialised(list{dialect(t.reply)}),
	})
	return t.span(more)
}

func flattened(attributes object, prefix string, v any) object {
	switch v := v.(type) {
	case object:
		for key, member := range v {
			flattened(attributes, prefix+"."+key, member)
		}
	case list:
		for i, element := range v {
			flattened(attributes, fmt.Sprint(prefix, ".", i), element)
		}
	default:
		attributes[prefix] = v
	}
	return attributes
}

// repeaters write the record of one turn, in each shape that repeats history.
var repeaters = map[string]func(turn) object{
	"GenAI spans": func(t turn) object {
		return t.modelSpan(message.genAI, object{"gen_ai.conversation.id": t.run, "gen_ai.tool.definitions": serialised(toolDefinitions)})
	},
	"spans that name no conversation": func(t turn) object { return t.modelSpan(message.anthropic, object{}) },
	"spans of Responses items":        func(t turn) object { return t.modelSpan(message.responsesItem, object{"session.id": t.run}) },
	"spans with structured messages": func(t turn) object {
		return t.span(object{"session.id": t.run, "gen_ai.input.messages": spelled(t.history, message.genAI), "gen_ai.output.messages": list{t.reply.genAI()}})
	},
	"spans with a whole request": func(t turn) object {
		request := object{"messages": spelled(t.history, message.openAI), "tools": toolDefinitions}
		return t.span(object{"session.id": t.run, "input.value": serialised(request), "output.value": serialised(t.reply.openAI())})
	},
	"flattened spans with a second copy": func(t turn) object {
		history := spelled(t.history, message.openAI)
		attributes := flattened(object{"session.id": t.run, "input.value": serialised(object{"messages": history})}, "llm.input_messages", history)
		return t.span(flattened(attributes, "llm.output_messages", list{t.reply.openAI()}))
	},
	"spans whose copy differs": func(t turn) object {
		// The first copy now and then lacks messages that the second has.
		history := spelled(t.history, message.openAI)
		attributes := object{"session.id": t.run, "input.value": serialised(history), "gen_ai.input.messages": serialised(history[:len(history)-t.number%4/3*len(history)/4])}
		return t.span(flattened(attributes, "llm.output_messages", list{t.reply.openAI()}))
	},
	"spans whose request changes shape": func(t turn) object {
		request := object{"input": spelled(t.history, message.openAI)}
		maps.Copy(request, map[int]object{5: {"role": "user"}, 11: {"message": "look-2"}}[t.number%13])
		return t.span(object{"session.id": t.run, "input.value": serialised(request), "output.value": serialised(t.reply.openAI())})
	},
	"requests of a session": func(t turn) object {
		return object{
			"session_id": t.run, "timestamp": 1_700_000_000 + t.number,
			"request": object{"messages": spelled(t.history, message.anthropic), "tools": toolDefinitions}, "response": t.reply.anthropic(),
		}
	},
	"requests without a session": func(t turn) object {
		return object{"request": object{"messages": spelled(t.history, message.openAI)}, "response": object{"choices": list{object{"message": t.reply.openAI()}}}}
	},
	"Claude Code's progress lines": func(t turn) object {
		return object{"type": "progress", "sessionId": t.run, "timestamp": 1_700_000_000 + t.number, "data": object{
			"type": "agent_progress", "normalizedMessages": spelled(t.history, message.claudeCodeLine), "message": t.reply.claudeCodeLine(),
		}}
	},
}

// conversations returns the records of two runs. Texts and ids recur, ids are left out, earlier messages are edited,
// dropped or given other fields, and records are damaged. With mishaps at 0, each turn only adds to its history.
func conversations(random *rand.Rand, write func(turn) object, turns int, mishaps float64) (records [][]byte) {
	sometimes := func(one int) bool { return random.Float64()*float64(one) < mishaps }
	text := func() string {
		if sometimes(8) {
			return []string{"", "THOUGHT: so\n```bash\nleap-1\n```", "<returncode>1</returncode> look-1", `[{"type":"text","text":"mild-1","x":"mild-2"}]`}[random.IntN(4)]
		}
		return fmt.Sprint("a ", []string{"mild", "grave", "look", "leap", "obey", "plain"}[random.IntN(6)], "-", random.IntN(3))
	}
	histories := map[string][]message{}
	for number := range turns {
		run := random.IntN(2)
		t := turn{run: fmt.Sprint("run", run), trace: fmt.Sprintf("%032x", run+1), number: number, reply: message{role: "assistant", text: text()}}
		if t.history = histories[t.run]; len(t.history) == 0 {
			t.history = []message{{role: "user", text: t.run + text()}}
		}
		switch i := random.IntN(len(t.history)); {
		case sometimes(12):
			t.history[i].text = text()
		case sometimes(11):
			t.history[i].extra = []object{
				{"note": text()}, {"key 1": true}, {"timestamp": 1_600_000_000 + number}, {"role": "other"}, {"tools": toolDefinitions},
				{"permissionDecision": object{"decision": "reject"}}, {"session_id": "other"},
			}[random.IntN(7)]
		case sometimes(20):
			t.history = t.history[i:]
		case sometimes(19):
			t.history = t.history[:i+1]
		case sometimes(8):
			t.history, t.trace = append(t.history, message{role: "user", text: text()}), fmt.Sprintf("%032x", 100+number)
		}
		var results []message
		for i := range 1 + random.IntN(2) {
			c := toolCall{fmt.Sprint("id", number, "-", i), []string{"sh", "edit", "web"}[random.IntN(3)], text()}
			if sometimes(3) {
				c.id = []string{"", "reused"}[random.IntN(2)]
			}
			t.reply.calls, results = append(t.reply.calls, c), append(results, message{role: "tool", id: c.id, text: text(), failed: random.IntN(4) == 0})
		}
		record := []byte(serialised(write(t)))
		if sometimes(10) {
			record = slices.Delete(record, random.IntN(len(record)/2)+len(record)/2-1, len(record)-1)
		} else if at := random.IntN(len(record)); sometimes(10) {
			record[at] = `x]},"`[random.IntN(5)]
		}
		records = append(records, record)
		if sometimes(6) {
			for _, c := range t.reply.calls {
				t.number += turns
				records = append(records, []byte(serialised(t.span(object{
					"session.id": t.run, "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": c.tool, "gen_ai.tool.call.id": c.id,
					"gen_ai.tool.call.arguments": serialised(object{"command": c.command}), "gen_ai.tool.call.result": text(),
				}))))
			}
		}
		histories[t.run] = slices.Concat(t.history, []message{t.reply}, results)
	}
	return records
}
