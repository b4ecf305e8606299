package api

// Project is one of the user's projects, as its board last had it.
type Project struct {
	Path     string `json:"path"`
	StateDir string `json:"state_dir"`
	Current  bool   `json:"current"` // the one that was asked
	// HubRunning is false if no hub is keeping the figures up to date. Tasks that count as running may then have ended.
	HubRunning bool `json:"hub_running"`
	Gone       bool `json:"gone,omitempty"` // its folder has been moved or deleted
	Backlog
	Problem string `json:"problem,omitempty"` // why its board cannot be read
}

// Backlog counts what is open in a project.
type Backlog struct {
	// NeedsYou is the sum of the four that follow.
	NeedsYou  int `json:"needs_you"`
	Questions int `json:"questions"` // and permission requests
	Failed    int `json:"failed"`
	ToDecide  int `json:"to_decide"` // work to accept or release
	Accounts  int `json:"accounts"`  // that need credits or a new login
	Running   int `json:"running"`
	Queued    int `json:"queued"`
}

// ProjectChoice names a Project by its path.
type ProjectChoice struct {
	Path string `json:"path"`
}
