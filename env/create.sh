# shellcheck shell=bash
# Creates the conda-forge environments under .env/. Sourced by ./dev, at the root of the checkout.

micromamba_release=2.3.3-0

download_micromamba() {
  local platform=linux-64
  [[ $(uname -m) == aarch64 ]] && platform=linux-aarch64
  local url=https://github.com/mamba-org/micromamba-releases/releases/download/$micromamba_release/micromamba-$platform
  echo "Found no micromamba, mamba or conda: downloading micromamba to .env/bin" >&2
  mkdir -p .env/bin
  if curl -fsSL --connect-timeout 20 -o .env/bin/micromamba.part "$url" &&
    [[ $(sha256sum <.env/bin/micromamba.part | cut -c1-64) == "$(curl -fsSL "$url.sha256" | cut -c1-64)" ]]; then
    chmod +x .env/bin/micromamba.part
    mv .env/bin/micromamba.part .env/bin/micromamba
    return
  fi
  rm -f .env/bin/micromamba.part
  cat >&2 <<EOF
./dev: the download failed. Put micromamba, mamba or conda on PATH (on a cluster, try "module avail conda"),
or fetch $url
on another machine, save it as $PWD/.env/bin/micromamba and make it executable.
EOF
  return 1
}

package_manager() {
  local name
  for name in micromamba "${MAMBA_EXE:-mamba}" mamba conda "${CONDA_EXE:-conda}" "$PWD/.env/bin/micromamba"; do
    command -v "$name" && return
  done
  download_micromamba && echo "$PWD/.env/bin/micromamba"
}

# ensure_environment NAME SPEC_FILE...
# Makes .env/NAME anew if its packages changed, or if the checkout moved: an environment holds its own path.
# pip adds the packages of env/NAME-pip.txt, if there is such a file.
ensure_environment() {
  local name=$1 prefix wanted manager file files=()
  shift
  mkdir -p .env
  prefix=$(cd .env && pwd -P)/$name
  wanted=$(echo "$prefix" && grep -hsv '^#' "$@" "env/$name-pip.txt" || true)
  [[ -f $prefix/.specs && $(<"$prefix/.specs") == "$wanted" ]] && return
  manager=$(package_manager)
  for file in "$@"; do files+=(--file "$file"); done
  echo "Creating the environment .env/$name with $(basename "$manager")" >&2
  rm -rf "$prefix" "build/$name"
  "$manager" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${files[@]}" >&2
  [[ ! -f env/$name-pip.txt ]] ||
    "$prefix/bin/python" -m pip install --quiet --no-deps --root-user-action ignore -r "env/$name-pip.txt" >&2
  echo "$wanted" >"$prefix/.specs"
}
