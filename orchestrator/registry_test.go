package orchestrator

import _ "oyakata/workers/registry" // the tests run shell and command workers
