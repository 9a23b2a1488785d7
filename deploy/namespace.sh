#!/bin/sh
# Creates the namespace and Hankloom's search attributes. Safe to repeat.
set -eu

# The server listens before it is ready, and takes some seconds to see a new namespace.
patiently() {
	tries=0
	until "$@"; do
		tries=$((tries + 1))
		if [ "$tries" -ge 60 ]; then
			echo "Temporal at $TEMPORAL_ADDRESS is not ready; see: docker compose logs temporal" >&2
			exit 1
		fi
		sleep 2
	done
}

namespace() {
	temporal operator namespace describe --namespace default >/dev/null 2>&1 ||
		temporal operator namespace create --namespace default --retention 2160h # 90 days
}

patiently namespace
patiently temporal operator search-attribute create --namespace default \
	--name HankName --type Keyword \
	--name HankStep --type Keyword \
	--name HankState --type Keyword \
	--name HankCost --type Double
