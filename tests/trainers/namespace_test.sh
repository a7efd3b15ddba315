#!/bin/sh
# usage: namespace_test.sh NAMESPACE OBJECT...
# Fails if the objects export a function outside the namespace. Of a function that several objects hold, the
# linker keeps any one copy, so one that was compiled for AVX-512 could reach a processor without it.
namespace=$1
shift
nm -g --defined-only "$@" | awk -v namespace="$namespace" '
  $2 ~ /^[TW]$/ { functions++; if (index($3, namespace) == 0) { print; strays++ } }
  END { exit strays > 0 || functions == 0 }'
