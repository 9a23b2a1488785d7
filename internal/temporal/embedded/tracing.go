package embedded

import (
	"sync"

	"go.opentelemetry.io/otel/sdk/resource"
	"go.temporal.io/server/temporal"
	"go.uber.org/fx"
)

// omitProcessFacts keeps the server from describing this process for traces, which are off.
// It would look up the user's name, and refuse to start under a uid that has none.
var omitProcessFacts = sync.OnceFunc(func() {
	temporal.ServiceTracingModule = fx.Options(temporal.ServiceTracingModule, fx.Decorate(resource.Empty))
})
