#!/bin/sh
# Imports a small instruct model from Hugging Face as `oyakata-eval`, into the Ollama model folder
# .tools/ollama-models, whose file SOURCE names it. `oyakata-eval-tools` is the same model with a template
# for tools, whether or not it came with one: a vendor's CLI cannot run without. Does nothing when both are there.
#
# Usage: eval-model.sh [OWNER/MODEL]    (a Llama or Qwen2 model that speaks ChatML, in one file)
set -eu

here=$(cd "$(dirname "$0")" && pwd)
tools=$(cd "$here/../.." && pwd)/.tools
models=$tools/ollama-models
ollama=$tools/ollama/bin/ollama

# serve_and_import runs in a process of its own, so that it can be given a network of its own.
serve_and_import() {
	work=$1
	export HOME="$work/home" OLLAMA_MODELS="$work/models" OLLAMA_NO_CLOUD=1
	mkdir -p "$HOME"
	OLLAMA_HOST=127.0.0.1:0 "$ollama" serve >"$work/log" 2>&1 &
	server=$!
	trap 'kill "$server" 2>/dev/null; wait "$server" || true' EXIT
	trap 'exit 1' INT TERM
	for _ in $(seq 300); do
		address=$(sed -n 's/.*Listening on \(127\.0\.0\.1:[0-9]*\).*/\1/p' "$work/log")
		[ -n "$address" ] && break
		sleep 0.1
	done
	if [ -z "$address" ]; then
		echo "Ollama did not start:" >&2
		cat "$work/log" >&2
		exit 1
	fi
	export OLLAMA_HOST="$address"
	cd "$work"
	# Eight bits: four cost a model this small too much of its accuracy.
	if ! "$ollama" create oyakata-eval --quantize q8_0 >create.log 2>&1; then
		echo "Ollama could not quantise the model; importing it as it is." >&2
		"$ollama" create oyakata-eval >create.log 2>&1 || true
	fi
	"$ollama" create oyakata-eval-tools --file Modelfile.tools >>create.log 2>&1 && return
	tail -n 3 create.log >&2
	exit 1
}

if [ "${1:-}" = --import ]; then
	serve_and_import "$2"
	exit
fi

have=$(cat "$models/SOURCE" 2>/dev/null || true)
[ -d "$models/manifests/registry.ollama.ai/library/oyakata-eval-tools" ] && [ "${1:-$have}" = "$have" ] && exit 0

"$here/conda.sh" ollama
work=$(mktemp -d "$tools/eval-model.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM

fetch() {
	curl --fail --silent --show-error --location --retry 2 --connect-timeout 20 \
		--output "$work/source/$2" "https://huggingface.co/$1/resolve/main/$2"
}

download() {
	rm -rf "$work/source"
	mkdir "$work/source"
	for file in config.json generation_config.json tokenizer_config.json tokenizer.json model.safetensors; do
		fetch "$1" "$file" || return 1
	done
}

source=
for name in ${1:-Qwen/Qwen2.5-1.5B-Instruct HuggingFaceTB/SmolLM2-1.7B-Instruct Qwen/Qwen2.5-0.5B-Instruct HuggingFaceTB/SmolLM2-360M-Instruct HuggingFaceTB/SmolLM2-135M-Instruct}; do
	echo "Downloading $name" >&2
	if download "$name"; then
		source=$name
		break
	fi
done
if [ -z "$source" ]; then
	echo "No model could be downloaded from huggingface.co." >&2
	exit 1
fi

# Ollama gives a model the tools capability only if its template uses .Tools, so only a model that
# was trained to call them gets such a template.
cat >"$work/Modelfile" <<'END'
FROM ./source
PARAMETER stop <|im_end|>
PARAMETER stop <|im_start|>
END
cat >"$work/tools.template" <<'END'
TEMPLATE """{{- if or .System .Tools }}<|im_start|>system
{{ .System }}
{{- if .Tools }}

# Tools

You may call one or more functions to assist with the user query.

You are provided with function signatures within <tools></tools> XML tags:
<tools>
{{- range .Tools }}
{"type": "function", "function": {{ json .Function }}}
{{- end }}
</tools>

For each function call, return a json object with function name and arguments within <tool_call></tool_call> XML tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>
{{- end }}<|im_end|>
{{ end }}
{{- range .Messages }}
{{- if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}
{{- if .ToolCalls }}
{{- range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>
{{- end }}
{{- end }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
<tool_response>
{{ .Content }}
</tool_response><|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
"""
END
{ echo "FROM oyakata-eval" && cat "$work/tools.template"; } >"$work/Modelfile.tools"
if grep -q '<tool_call>' "$work/source/tokenizer_config.json"; then
	cat "$work/tools.template" >>"$work/Modelfile"
else
	cat >>"$work/Modelfile" <<'END'
TEMPLATE """{{- range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
END
fi

echo "Importing $source" >&2
if unshare --map-root-user --net ip link set lo up 2>/dev/null; then
	unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$here/eval-model.sh" --import "$work"
else
	"$here/eval-model.sh" --import "$work"
fi

# The import leaves the uploaded originals among the blobs; keep only what the model refers to.
for blob in "$work"/models/blobs/sha256-*; do
	grep -rq "${blob##*sha256-}" "$work/models/manifests" || rm -f "$blob"
done
echo "$source" >"$work/models/SOURCE"
rm -rf "$models"
mv "$work/models" "$models"
