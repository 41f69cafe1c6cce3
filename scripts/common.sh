# shellcheck shell=bash
# What the other scripts share. All that they print about setting up goes to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Installs those of the named Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed for you. The packages needed are: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" \
    </dev/null >&2
}

# What it takes to build whittle, and the compilers of its targets.
install_to_run() {
  install_packages g++ cmake ninja-build pkgconf libabsl-dev libcli11-dev libdw-dev libfmt-dev libgmp-dev libhwy-dev \
    libelf-dev libmpfr-dev libtbb-dev libtomlplusplus-dev libz3-dev nlohmann-json3-dev catch2 libbenchmark-dev \
    libsqlite3-dev libxxhash-dev \
    gcc-mipsel-linux-gnu gcc-riscv64-unknown-elf gcc-arm-none-eabi gcc-xtensa-lx106 clang-22 llvm-22
}

install_to_test() {
  install_to_run
  install_packages qemu-user libc6-dev-mipsel-cross libnewlib-arm-none-eabi picolibc-riscv64-unknown-elf \
    picolibc-xtensa-lx106-elf csmith libcsmith-dev qemu-system-arm qemu-system-misc qemu-system-mips make chromium \
    gdb-multiarch cvise llvm-22-tools patch
}

# build PRESET FOLDER [TARGET...]
build() {
  local preset=$1 folder=$root/$2
  shift 2
  [[ -f $folder/build.ninja ]] || cmake -S "$root" --preset "$preset" >&2
  ninja -C "$folder" -n "$@" 2>&1 | grep -q 'no work to do' || ninja -C "$folder" -j "$(($(nproc) + 1))" "$@" >&2
}

# digest PATH...: of the names and the contents of these files, and of those in these folders.
digest() { find -L "$@" -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -c 1-12; }

# Moves to a new folder, which goes when the script ends well.
enter_scratch() {
  scratch=$(mktemp -d)
  cd "$scratch" || exit
  trap 'if (($? == 0)); then rm -rf "$scratch"; else echo "The files are in $scratch" >&2; fi' EXIT
}
