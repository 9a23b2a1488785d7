// Package embedded runs the Temporal server and its web UI in this process, on
// SQLite and on loopback ports only.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	uiserver "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	uioptions "github.com/temporalio/ui-server/v2/server/server_options"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/testing/freeport"
	"go.temporal.io/server/temporal"
)

const (
	loopback    = "127.0.0.1"
	clusterName = "active"
	namespace   = "default"
)

// services leaves out the worker service. It runs schedules and batch jobs,
// which one execution has no use for, and takes a second to stop.
var services = []primitives.ServiceName{primitives.FrontendService, primitives.HistoryService, primitives.MatchingService}

// tuning takes an activity from about 100 ms to about 10, and costs no durability.
var tuning = dynamicconfig.StaticClient{
	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
	dynamicconfig.TransferProcessorMaxPollRPS.Key():         1000,
	dynamicconfig.TimerProcessorMaxPollRPS.Key():            1000,
	dynamicconfig.TimerProcessorMaxTimeShift.Key():          10 * time.Millisecond,
	// Otherwise the server reports its version to its makers.
	dynamicconfig.EnableServerVersionCheck.Key(): false,
}

// Server is a running server and UI.
type Server struct {
	temporal    temporal.Server
	ui          *uiserver.Server
	address     string
	uiAddress   string
	setAsideWhy string
}

// Start serves the database in dir. The caller must hold a lock on dir, since
// two servers on one database take it from each other without an error.
// OnFault hears when the database cannot be written.
func Start(ctx context.Context, dir string, log *slog.Logger, onFault func(error)) (*Server, error) {
	db, setAside, err := openDatabase(ctx, dir)
	if err != nil {
		return nil, err
	}
	s := &Server{setAsideWhy: setAside}

	cfg := configure(db)
	// The server wants an address even for the service that it does not run.
	hosts := map[primitives.ServiceName]static.Hosts{primitives.WorkerService: static.SingleLocalHost(hostPort(0))}
	var names []string
	for _, name := range services {
		port := freeport.MustGetFreePort()
		cfg.Services[string(name)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
		// With dynamic membership, a restart on other ports waits for its dead self.
		hosts[name] = static.SingleLocalHost(hostPort(port))
		names = append(names, string(name))
	}
	s.address = hosts[primitives.FrontendService].Self
	cfg.PublicClient.HostPort = s.address
	cfg.ClusterMetadata.ClusterInformation[clusterName] = cluster.ClusterInformation{Enabled: true, InitialFailoverVersion: 1, RPCAddress: s.address}

	s.temporal, err = temporal.NewServer(
		temporal.WithConfig(cfg),
		temporal.ForServices(names),
		temporal.WithStaticHosts(hosts),
		temporal.WithLogger(logger{log, onFault}),
		temporal.WithDynamicConfigClient(tuning),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return authorization.NewNoopClaimMapper() }),
	)
	if err == nil {
		err = s.temporal.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start Temporal on the database in %s: %w", dir, innermost(err))
	}
	s.startUI()
	return s, nil
}

func configure(db *config.SQL) *config.Config {
	const storeName = "sqlite"
	return &config.Config{
		Global: config.Global{Membership: config.Membership{MaxJoinDuration: 30 * time.Second, BroadcastAddress: loopback}},
		Persistence: config.Persistence{
			DefaultStore: storeName, VisibilityStore: storeName, NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{storeName: {SQL: db}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10, MasterClusterName: clusterName, CurrentClusterName: clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            map[string]config.Service{},
	}
}

func (s *Server) startUI() {
	port := freeport.MustGetFreePort()
	s.uiAddress = hostPort(port)
	s.ui = uiserver.NewServer(uioptions.WithConfigProvider(&uiconfig.Config{
		Host: loopback, Port: port, TemporalGRPCAddress: s.address, DefaultNamespace: namespace,
		EnableUI: true, HideLogs: true, DisableNewsFetch: true, StartWorkflowDisabled: true, BatchActionsDisabled: true,
		CORS: uiconfig.CORS{CookieInsecure: true},
	}))
	go func() { _ = s.ui.Start() }() // returns only after Stop
}

// Address is the frontend's gRPC address.
func (s *Server) Address() string { return s.address }

// Page is the URL of a workflow in the UI.
func (s *Server) Page(workflowID string) string {
	return fmt.Sprintf("http://%s/namespaces/%s/workflows/%s", s.uiAddress, namespace, workflowID)
}

// Replaced says why Start began a new database in place of the one that it found, if it did.
func (s *Server) Replaced() string { return s.setAsideWhy }

// Stop closes every listener.
func (s *Server) Stop() error {
	s.ui.Stop()
	return s.temporal.Stop()
}

func hostPort(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// innermost drops the page of dependency wiring that the server wraps a cause in.
func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
