#!/bin/sh
# The gate: digest.md must name every file of the data.
status=0
for message in read_only_data_source/*; do
	name=${message##*/}
	if ! grep -qF -e "$name" digest.md; then
		echo "digest.md does not cite $name"
		status=1
	fi
done
exit $status
