package workers_test

// The tests inside package workers cannot import the drivers, which import it.
import _ "oyakata/workers/registry"
