package testkit

import (
	"fmt"
	"path/filepath"
)

// OpenCodeSettings is the file, under a home, of OpenCode's settings.
const OpenCodeSettings = ".config/opencode/opencode.json"

// AddACPCLIs gives the user OpenCode and Copilot CLI too, each with the model server as a provider of the user's own.
func (h *Home) AddACPCLIs() {
	h.t.Helper()
	h.Setenv("PATH", filepath.Join(root, ".tools", "acp-bin")+":"+h.Getenv("PATH"))
	h.Write(OpenCodeSettings, fmt.Sprintf(`{"model": "mine/scripted", "autoupdate": false,
		"provider": {"mine": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "{env:OPENAI_API_KEY}"},
			"models": {"scripted": {"cost": {"input": 1, "output": 2}}}}}}`, h.modelURL))
	h.Setenv("COPILOT_PKG_CACHE_HOME", filepath.Join(root, ".tools", "copilot-cache"))
	h.Setenv("COPILOT_PROVIDER_BASE_URL", h.modelURL+"/v1")
	h.Setenv("COPILOT_MODEL", "scripted")
	h.Write(".copilot/config.json", fmt.Sprintf(`{"trustedFolders": [%q], "appTipShown": true}`, h.Project))
	h.Write(".copilot/settings.json", `{"banner": "never", "showTipsOnStartup": false}`)
}
