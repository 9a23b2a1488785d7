package embedded

import (
	"time"

	"go.temporal.io/server/common/dynamicconfig"
)

// tuning fits a server that is made for a cluster to one process and one SQLite
// connection. None of it costs durability.
func tuning(shared bool) dynamicconfig.StaticClient {
	return dynamicconfig.StaticClient{
		// With the defaults an activity takes about 100 ms.
		dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
		dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
		dynamicconfig.TransferProcessorMaxPollRPS.Key():         1000,
		dynamicconfig.TimerProcessorMaxTimeShift.Key():          10 * time.Millisecond,

		// The default is some thousands of goroutines, which take turns, so that
		// each task has to grow a new stack.
		dynamicconfig.TransferProcessorSchedulerWorkerCount.Key():               32,
		dynamicconfig.TimerProcessorSchedulerWorkerCount.Key():                  4,
		dynamicconfig.MemoryTimerProcessorSchedulerWorkerCount.Key():            2,
		dynamicconfig.VisibilityProcessorSchedulerWorkerCount.Key():             2,
		dynamicconfig.ArchivalProcessorSchedulerWorkerCount.Key():               1,
		dynamicconfig.ReplicationProcessorSchedulerWorkerCount.Key():            1,
		dynamicconfig.ReplicationLowPriorityProcessorSchedulerWorkerCount.Key(): 1,

		// Nothing reads these figures, and every transaction would pay for them.
		dynamicconfig.ExternalPayloadsEnabled.Key():                   false,
		dynamicconfig.PersistenceHealthSignalMetricsEnabled.Key():     false,
		dynamicconfig.PersistenceHealthSignalAggregationEnabled.Key(): false,
		dynamicconfig.HistoryHealthSignalMetricsEnabled.Key():         false,

		// One execution needs neither, and they cost a step about a twelfth. Schedules may use them.
		dynamicconfig.EnableChasm.Key():             shared,
		dynamicconfig.EnableTransitionHistory.Key(): shared,
		// This cache serves replication to other clusters, and would take 17 MB.
		dynamicconfig.XDCCacheMaxSizeBytes.Key(): 0,
		// Otherwise the server reports its version to its makers.
		dynamicconfig.EnableServerVersionCheck.Key(): false,
		// Otherwise a search attribute that a user adds is refused for some seconds.
		dynamicconfig.ForceSearchAttributesCacheRefreshOnRead.Key(): shared,
	}
}
