# A Docker engine of its own with a small image, and a microVM guest.
# The engine and the kernel are unpacked, not installed, so that no service or boot loader changes.

apt_install busybox-static qemu-system-x86 e2fsprogs xz-utils curl python3-venv
command -v cargo >/dev/null || apt_install cargo-web # the plain package is too old for a sparse registry

download_debs() (
  mkdir -p "$CI_TOOLS/debs" && cd "$CI_TOOLS/debs" || exit
  apt-get download -qq "$@" || { apt-get update -qq && apt-get download -qq "$@"; }
)

if [ ! -x "$CI_TOOLS/engine/usr/bin/runsc" ]; then
  download_debs docker.io containerd runc tini runsc
  for package in docker.io containerd runc tini runsc; do
    dpkg-deb -x "$(find "$CI_TOOLS/debs" -name "${package}_*.deb" | sort -V | tail -1)" "$CI_TOOLS/engine"
  done
fi

export TRILOCK_TEST_DOCKER_HOST=unix:///run/trilock-test/docker.sock # where an ordinary user can reach it
export TRILOCK_TEST_ENGINE="$CI_TOOLS/engine/usr/bin/docker"
export TRILOCK_TEST_IMAGE=trilock-test-busybox
export TRILOCK_TEST_RUNTIME=runsc
export TRILOCK_TEST_GUEST="$CI_TOOLS/guest"
test_docker() { "$TRILOCK_TEST_ENGINE" -H "$TRILOCK_TEST_DOCKER_HOST" "$@"; }

if ! test_docker version >/dev/null 2>&1; then
  mkdir -p "$CI_TOOLS/docker" /run/trilock-test
  cat >"$CI_TOOLS/docker/daemon.json" <<END
{"init-path": "$CI_TOOLS/engine/usr/bin/tini-static",
 "runtimes": {"runsc": {"path": "$CI_TOOLS/engine/usr/bin/runsc", "runtimeArgs": ["--network=none", "--host-uds=open"]}}}
END
  # It gets no network. The group is that of the tests' ordinary user.
  PATH="$CI_TOOLS/engine/usr/sbin:$CI_TOOLS/engine/usr/bin:$PATH" dockerd --config-file "$CI_TOOLS/docker/daemon.json" \
    --data-root "$CI_TOOLS/docker/data" --exec-root "$CI_TOOLS/docker/exec" --pidfile "$CI_TOOLS/docker/pid" \
    -H "$TRILOCK_TEST_DOCKER_HOST" --group 54321 --cgroup-parent=trilock-test \
    --bridge=none --iptables=false --ip-forward=false --ip-masq=false >"$CI_TOOLS/docker/log" 2>&1 </dev/null &
  disown
  at_exit 'kill "$(cat "$CI_TOOLS/docker/pid")"'
  for _ in $(seq 150); do test_docker version >/dev/null 2>&1 && break; sleep 0.2; done
fi

if ! test_docker image inspect "$TRILOCK_TEST_IMAGE" >/dev/null 2>&1; then
  image_root=$(mktemp -d)
  chmod 755 "$image_root" && mkdir "$image_root/bin" && mkdir -m 1777 "$image_root/tmp"
  cp /bin/busybox "$image_root/bin/"
  for applet in $(/bin/busybox --list | grep -vx busybox); do ln -s busybox "$image_root/bin/$applet"; done
  tar -C "$image_root" -c . | test_docker import - "$TRILOCK_TEST_IMAGE"
  rm -r "$image_root"
fi

if [ ! -f "$TRILOCK_TEST_GUEST/accelerator" ]; then
  kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2}')
  download_debs "$kernel"
  echo "{version: 1, sandbox: {guest: '$TRILOCK_TEST_GUEST'}}" >"$CI_TOOLS/guest-policy.yaml"
  go run ./cmd/trilock microvm prepare --emulate --policy "$CI_TOOLS/guest-policy.yaml" \
    "$(find "$CI_TOOLS/debs" -name "${kernel}_*.deb" | sort -V | tail -1)"
fi
