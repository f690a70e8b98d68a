#!/bin/sh
# Prints the C source of the table in embedded.h. An argument is a path, or NAME=PATH.
set -eu

echo '#include "daemon/embedded.h"'
index=0
for file in "$@"; do
    echo "static const unsigned char file_$index[] = {"
    od -An -v -tu1 "${file#*=}" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    index=$((index + 1))
done
echo 'const struct embedded_file embedded_files[] = {'
index=0
for file in "$@"; do
    echo "{\"${file%%=*}\", (const char *)file_$index, sizeof file_$index - 1},"
    index=$((index + 1))
done
echo '{0}};'
