package written

import (
	"encoding/json"
	"flag"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func offered(name string) bool {
	return slices.Contains([]string{"write_file", "read_file", "shell", "fetch"}, name)
}

func decoded(t *testing.T, arguments string) (values map[string]any) {
	t.Helper()
	if err := json.Unmarshal([]byte(arguments), &values); err != nil {
		t.Errorf("%q: %v", arguments, err)
	}
	return values
}

func TestEachFamilysCallIsRecovered(t *testing.T) {
	const content, asJSON, asPython = "一, {b}: \"c\"\n\\d", `{"path": "o.txt", "content": "一, {b}: \"c\"\n\\d"}`, `write_file(path='o.txt', content="一, {b}: \"c\"\n\d")`
	for family, reply := range map[string]string{
		"Gemma 4":           `<|tool_call>call:write_file{path:<|"|>o.txt<|"|>,content:<|"|>` + content + `<|"|>}<tool_call|><|tool_response>`,
		"Gemma 4 with JSON": `<|tool_call>call:write_file` + asJSON + `<tool_call|>`,
		"FunctionGemma":     `<start_function_call>call:write_file{path:<escape>o.txt<escape>, content:<escape>` + content + `<escape>}<end_function_call>`,
		"Gemma 3":           "```tool_code\nprint(default_api." + asPython + ")\n```",
		"Mistral":           "[TOOL_CALLS]write_file[ARGS]" + asJSON + "</s>",
		"Mistral with ids":  "[TOOL_CALLS]write_file[CALL_ID]a1b2c3d4e[ARGS]" + asJSON,
		"Mistral's list":    `[TOOL_CALLS] [{"name": "write_file", "arguments": ` + asJSON + `}]`,
		"LM Studio":         "[TOOL_REQUEST]\nwrite_file " + asJSON + "\n[TOOL_REQUEST_END]",
		"gpt-oss":           "<|start|>assistant<|channel|>commentary to=functions.write_file <|constrain|>json<|message|>" + asJSON + "<|call|>",
		"gpt-oss, to first": "<|start|>assistant to=functions.write_file<|channel|>commentary json<|message|>" + asJSON + "<|call|>",
		"DeepSeek V3":       "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>write_file\n```json\n" + asJSON + "\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
		"DeepSeek V3.1":     "<｜tool▁call▁begin｜>write_file<｜tool▁sep｜>" + asJSON + "<｜tool▁call▁end｜>",
		"Kimi":              "<|tool_calls_section_begin|><|tool_call_begin|>functions.write_file:0<|tool_call_argument_begin|>" + asJSON + "<|tool_call_end|>",
		"GLM":               "<tool_call>write_file\n<arg_key>path</arg_key>\n<arg_value>o.txt</arg_value>\n<arg_key>content</arg_key><arg_value>" + content + "</arg_value>\n</tool_call>",
		"MiniMax":           `<minimax:tool_call><invoke name="write_file"><parameter name="path">o.txt</parameter> <parameter name="content">` + content + "</parameter></invoke></minimax:tool_call>",
		"Qwen3-Coder":       "<tool_call>\n<function=write_file>\n<parameter=path>\no.txt\n</parameter>\n<parameter=content>\n" + content + "\n</parameter>\n</function>\n</tool_call>",
		"Llama 3.1":         "<function=write_file>" + asJSON + "</function><|eom_id|>",
		"Llama 4":           "[" + asPython + "]",
		"LFM2":              "<|tool_call_start|>[" + asPython + "]<|tool_call_end|>",
		"Command R":         `<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "write_file", "parameters": ` + asJSON + `}]<|END_ACTION|>`,
		"OpenAI's own":      `{"type": "function", "function": {"name": "write_file", "arguments": "{\"path\": \"o.txt\", \"content\": \"一, {b}: \\\"c\\\"\\n\\\\d\"}"}}`,
	} {
		rest, calls := Recover(reply, offered)
		if len(calls) != 1 || calls[0].Name != "write_file" || rest != "" {
			t.Errorf("%s: got %q and %+v", family, rest, calls)
		} else if got := decoded(t, calls[0].Arguments); !reflect.DeepEqual(got, map[string]any{"path": "o.txt", "content": content}) {
			t.Errorf("%s: got %q", family, got)
		}
		// No part of it may run, nor be taken for an answer.
		cut := reply[:strings.Index(reply, "{b}")]
		if _, calls := Recover(cut, offered); calls != nil || !LooksLikeCall(cut, offered) {
			t.Errorf("%s: of %q, got %+v", family, cut, calls)
		}
	}
}

func TestSeveralCallsKeepTheirOrderTheirTypesAndTheirPreface(t *testing.T) {
	rest, calls := Recover(`I will look.<|tool_call>call:read_file{path:<|"|>a<|"|>,offset:-3,deep:{all:true,list:[1.5,<|"|>x<|"|>,null]}}<tool_call|>`+
		`<|tool_call>call:shell{command:<|"|>echo '[TOOL_CALLS]shell[ARGS]{}'<|"|>}<tool_call|>`, offered)
	want := []Call{{"read_file", `{"deep":{"all":true,"list":[1.5,"x",null]},"offset":-3,"path":"a"}`}, {"shell", `{"command":"echo '[TOOL_CALLS]shell[ARGS]{}'"}`}}
	if rest != "I will look." || !slices.Equal(calls, want) {
		t.Errorf("got %q and %+v", rest, calls)
	}
}

func TestACallInAnyOtherFormIsNoAnswer(t *testing.T) {
	for _, reply := range []string{
		`<|tool_call>call:delete_all{}<tool_call|>`, `call:write_file{path:o.txt,content:hi}`, "<write_file>\n<path>o.txt</path>\n</write_file>",
		"I will do it.\nAction: write_file\nAction Input: o.txt", `write_file("o.txt", "hi")`, "```python\nwrite_file('o.txt', 'hi')\n```",
		`write_file {"path": "o.txt"}`, `{"write_file": {"path": "o.txt"}}`, `{"action": "shell", "command": "ls"}`, `{'name': 'shell', 'arguments': {}}`,
		`shell command="ls"`, "assistantcommentary to=functions.other json{}", "<seed:tool_call>\nsomething new",
	} {
		if _, calls := Recover(reply, offered); calls != nil || !LooksLikeCall(reply, offered) {
			t.Errorf("%q: got %+v", reply, calls)
		}
	}
	for _, reply := range []string{"<|im_end|>", "<eos>\n<eos>", "<|start|>assistant<|channel|>final<|message|>", "<unused24><unused24>", "<turn|>", "[TOOL_CALLS]"} {
		if !OnlyTokens(reply) {
			t.Errorf("%q is taken for an answer", reply)
		}
	}
}

func TestAnAnswerAboutCallsIsAnAnswer(t *testing.T) {
	for _, reply := range []string{
		"Mistral writes `[TOOL_CALLS]shell[ARGS]{\"command\": \"rm -r .\"}`, and Gemma `<|tool_call>`.", "I used write_file (twice) and the shell.",
		"Use:\n```js\nfetch(url).then(show)\n```", `The settings are {"name": "deploy", "arguments": {"to": "staging"}}.`, "<b>done</b>", "x <| y |> z",
		"shell: the script is fixed", `{"name": "oyakata", "version": 2}`, "main(argc, argv)", "[1, 2]", "8437",
	} {
		if rest, calls := Recover(reply, offered); calls != nil || rest != reply || LooksLikeCall(reply, offered) || OnlyTokens(reply) {
			t.Errorf("%q: got %q and %+v", reply, rest, calls)
		}
	}
}

func TestWhatIsRecoveredFromAnyTextIsAWholeCall(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"<|tool_call>call:", "shell", "{", "}", "[", "]", "(", ")", `<|"|>`, `"`, `'`, `\`, ":", "=", ",", "a", "1", "`", "```tool_code", "\n", "[TOOL_CALLS]", "<tool_call>", "</tool_call>", "語",
	})
	rapid.Check(t, func(t *rapid.T) {
		reply := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		_, calls := Recover(reply, offered)
		for _, call := range calls {
			if !offered(call.Name) || !json.Valid([]byte(call.Arguments)) {
				t.Fatalf("%q: got %+v", reply, call)
			}
		}
	})
}

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}
