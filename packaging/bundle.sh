# shellcheck shell=bash
# The bundle: all that a machine with a pip PyTorch, CMake and nvcc lacks. Sourced by ./dev, at the root of the
# checkout. It holds a built `cleanfold` and Open MPI, so that only the worker is compiled there.

bundle_limit_bytes=60000000

# Of all that `cleanfold` is built from.
launcher_sources_hash() {
  find base tasks settings folds records datasets checkpoints/hub reports slurm planning runner \
    -name '*.[ch]pp' -print0 | LC_ALL=C sort -z | xargs -0 cat | sha256sum | cut -c1-64
}

# bundle_programs PREFIX BUNDLE PROGRAM...
bundle_programs() {
  local prefix=$1 bundle=$2 library
  shift 2
  mkdir -p "$bundle"/{bin,lib,etc,share}
  cp -L "$@" "$bundle/bin"
  ldd "$@" | awk '$2 == "=>" {print $3}' | sort -u | while read -r library; do
    [[ $(realpath "$library") != "$prefix"/* ]] || cp -Lu "$library" "$bundle/lib"
  done
  chmod u+w "$bundle"/{bin,lib}/*
  strip --strip-unneeded "$bundle"/{bin,lib}/*
  cp -r "$prefix"/share/{openmpi,pmix,prte} "$bundle/share"
  cp -r "$prefix/lib/pmix" "$bundle/lib"
  cp "$prefix"/etc/{openmpi,pmix,prte}-mca-params.conf "$prefix"/etc/prte{-default-hostfile,.conf} "$bundle/etc"
}

# bundle_worker_needs PREFIX BUNDLE
bundle_worker_needs() {
  local prefix=$1 bundle=$2
  mkdir -p "$bundle"/{include,lib/cmake,share/cmake}
  cp -rL "$prefix"/include/{fmt,spdlog,nlohmann,toml++,unicode,{xxhash,png,pngconf,pnglibconf,zlib,zconf,zip,zipconf}.h} \
    "$bundle/include"
  cp -P --remove-destination "$prefix"/lib/lib{fmt,spdlog,icuuc,icudata,png,png16,z,zip}.so* "$bundle/lib"
  cp -r "$prefix"/lib/cmake/{fmt,spdlog,tomlplusplus} "$bundle/lib/cmake"
  cp -r "$prefix/share/cmake/nlohmann_json" "$bundle/share/cmake"
}

# bundle_data DATA BUNDLE
bundle_data() {
  local entry
  mkdir -p "$2/data"
  for entry in tables medmnist flowers hippocampus; do
    if [[ ! -d $1/$entry ]]; then
      echo "./dev bundle: there is no $1/$entry; name the folder that ./dev bench takes as --data" >&2
      return 2
    fi
    cp -rL "$1/$entry" "$2/data"
  done
}

# make_bundle FLAVOUR [DATA]
make_bundle() {
  local prefix stage=build/bundling archive=build/bundle.tar.gz bytes
  prefix=$(realpath ".env/$1")
  rm -rf "$stage" "$archive"
  [[ -z ${2:-} ]] || bundle_data "$2" "$stage/.bundle"
  bundle_programs "$prefix" "$stage/.bundle" "build/$1"/bin/cleanfold{,-dicom} "$prefix"/bin/{mpirun,prterun}
  bundle_worker_needs "$prefix" "$stage/.bundle"
  "${PYTHON:-python3}" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
    --target "$stage/.bundle/python" -r env/bundle.txt >&2
  launcher_sources_hash >"$stage/.bundle/sources"
  tar -czf "$archive" -C "$stage" --owner=0 --group=0 .bundle
  rm -rf "$stage"
  bytes=$(stat -c %s "$archive")
  if ((bytes > bundle_limit_bytes)); then
    echo "./dev bundle: $archive has $((bytes / 1000000)) MB, and is meant to stay under" \
      "$((bundle_limit_bytes / 1000000)); name a data folder with fewer or smaller photographs" >&2
    return 1
  fi
  echo "$archive, $((bytes / 1000000)) MB. On the other machine, in a copy of this checkout: tar -xf $archive"
}

configure_with_bundle() {
  local python torch
  python=$(command -v "${PYTHON:-python3}") || python=${PYTHON:-python3}
  export PYTHONPATH=$PWD/.bundle/python${PYTHONPATH:+:$PYTHONPATH}
  if [[ $(launcher_sources_hash) != "$(<.bundle/sources)" ]]; then
    echo "./dev: the bundle's cleanfold was built from other sources than these; make the bundle again" >&2
  fi
  [[ ! -f build/bundle/CTestTestfile.cmake ]] || return 0
  if ! torch=$("$python" -c 'import torch; print(torch.utils.cmake_prefix_path)'); then
    echo "./dev: the bundle needs a Python with PyTorch 2.10 or later; name one in PYTHON" >&2
    return 2
  fi
  cmake -S . -B build/bundle --log-level=ERROR -DCLEANFOLD_BUNDLE="$PWD/.bundle" -DCMAKE_PREFIX_PATH="$torch" \
    -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG" -DCLEANFOLD_TEST_PYTHON="$python" >&2
}
