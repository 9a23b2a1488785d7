# One partition is plenty for a few workers, and hands a task over sooner.
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1

# The default of 20 polls a second adds up to 50 ms to each hand-over.
history.transferProcessorMaxPollRPS:
  - value: 1000
history.timerProcessorMaxPollRPS:
  - value: 1000

# Otherwise the workers start before the server accepts the new search attributes.
system.forceSearchAttributesCacheRefreshOnRead:
  - value: true

# Otherwise the server reports its version to its makers.
frontend.enableServerVersionCheck:
  - value: false
