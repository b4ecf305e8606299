package ollama

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// Window is the trained maximum of a one-reply model, in which each byte of a prompt is a token.
const Window = 32768

// The tokens after the 256 bytes, and the width of the model.
const (
	mergedToken = 256 + iota // a tokenizer must have one merge
	replyToken
	startToken
	endToken
	vocabulary

	width = 64
)

const (
	plainTemplate = `{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
`
	// Ollama learns from this that the model takes tools, and how its calls begin.
	toolTemplate = `{{ if .Tools }}<|im_start|>system
{{ range .Tools }}{{ json .Function }}
{{ end }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
`
)

type object = map[string]any

// OneReply imports a model that answers everything with reply, which has at least two bytes. With
// tools it has that capability, and Ollama makes a call of a reply such as
//
//	<tool_call>{"name": "read", "arguments": {"path": "a.go"}}</tool_call>
//
// Under a schema that the reply does not fit, it writes the shortest JSON that it can.
func (s *Server) OneReply(name, reply string, tools bool) {
	s.t.Helper()
	if len(reply) < 2 {
		s.t.Fatalf("the reply %q is too short to be a token of its own", reply)
	}
	template := plainTemplate
	if tools {
		template = toolTemplate
	}
	dir := s.t.TempDir()
	for file, data := range map[string][]byte{
		"Modelfile":         []byte("FROM .\nPARAMETER temperature 0\nPARAMETER repeat_penalty 1\nTEMPLATE \"\"\"" + template + "\"\"\"\n"),
		"model.safetensors": weights(),
		"tokenizer.json":    tokenizer(reply),
		"tokenizer_config.json": encode(object{
			"bos_token": "<|im_start|>", "eos_token": "<|im_end|>", "add_bos_token": false,
		}),
		"config.json": encode(object{
			"architectures": []string{"LlamaForCausalLM"}, "vocab_size": vocabulary, "max_position_embeddings": Window,
			"hidden_size": width, "intermediate_size": width, "num_hidden_layers": 1,
			"num_attention_heads": 2, "num_key_value_heads": 2, "rms_norm_eps": 1e-5, "rope_theta": 10000,
		}),
	} {
		if err := os.WriteFile(filepath.Join(dir, file), data, 0o600); err != nil {
			s.t.Fatal(err)
		}
	}
	s.run("create", name, "--file", filepath.Join(dir, "Modelfile"))
}

// tokenizer has a token for each byte and one for the whole reply, spelled in GPT-2's alphabet, which
// moves the unprintable bytes to U+0100 and on.
func tokenizer(reply string) []byte {
	var alphabet [256]rune
	tokens := map[string]int{"\u0100\u0101": mergedToken}
	moved := rune(256)
	for b := range alphabet {
		alphabet[b] = rune(b)
		if b <= ' ' || 127 <= b && b <= 160 || b == 173 {
			alphabet[b] = moved
			moved++
		}
		tokens[string(alphabet[b])] = b
	}
	var spelled strings.Builder
	for _, b := range []byte(reply) {
		spelled.WriteRune(alphabet[b])
	}
	tokens[spelled.String()] = replyToken
	return encode(object{
		"model": object{"type": "BPE", "vocab": tokens, "merges": []string{"\u0100 \u0101"}},
		"added_tokens": []object{
			{"id": startToken, "content": "<|im_start|>", "special": true},
			{"id": endToken, "content": "<|im_end|>", "special": true},
		},
	})
}

// weights is a layer that does nothing, so that the next token depends on the last alone. Dimension 1
// stands for the reply, which leads to the end, and dimension 0 for all else, which leads to the reply.
func weights() []byte {
	header, body := object{}, []byte{}
	add := func(name string, values []float32, shape ...int) {
		start := len(body)
		for _, v := range values {
			body = binary.LittleEndian.AppendUint32(body, math.Float32bits(v))
		}
		header[name+".weight"] = object{"dtype": "F32", "shape": shape, "data_offsets": []int{start, len(body)}}
	}

	in, out := make([]float32, vocabulary*width), make([]float32, vocabulary*width)
	for token := range vocabulary {
		in[token*width] = 1
	}
	in[replyToken*width], in[replyToken*width+1] = 0, 1
	out[endToken*width+1] = 4
	// The rest are for when a grammar forbids the reply: close what is open, and shun endless space.
	for token, score := range map[int]float32{replyToken: 4, endToken: 3, '}': 2.5, ']': 2.5, '"': 2, ',': 1, ' ': -1, '\n': -1, '\t': -1} {
		out[token*width] = score
	}
	add("model.embed_tokens", in, vocabulary, width)
	add("lm_head", out, vocabulary, width)

	ones := make([]float32, width)
	for i := range ones {
		ones[i] = 1
	}
	for _, name := range []string{"norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"} {
		add("model."+name, ones, width)
	}
	for _, name := range []string{"self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down"} {
		add("model.layers.0."+name+"_proj", make([]float32, width*width), width, width)
	}
	head := encode(header)
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(head))), head...), body...)
}

func encode(o object) []byte {
	data, err := json.Marshal(o)
	if err != nil {
		panic(err) // only strings and numbers go in
	}
	return data
}
