package microvm

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// findKernel returns the last kernel by name that has its modules with it.
func findKernel(root string) (image, modules string, err error) {
	for _, parent := range []string{"usr/lib/modules", "lib/modules"} {
		versions, _ := os.ReadDir(filepath.Join(root, parent))
		for _, version := range slices.Backward(versions) {
			modules = filepath.Join(root, parent, version.Name())
			for _, image := range []string{filepath.Join(root, "boot", "vmlinuz-"+version.Name()), filepath.Join(modules, "vmlinuz")} {
				if _, err := os.Stat(image); err == nil {
					return image, modules, nil
				}
			}
		}
	}
	return "", "", errors.New("the package has no kernel with modules. " +
		"linux-image-amd64 only points to the real package, which `apt-cache depends linux-image-amd64` names")
}

// uncompressedKernel takes the payload out of a bzImage, which halves an emulated boot. The offsets
// are those of the kernel's x86 boot protocol.
func uncompressedKernel(ctx context.Context, file string) ([]byte, error) {
	image, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if len(image) < 0x250 || string(image[0x202:0x206]) != "HdrS" {
		return nil, errors.New("it is not an x86 kernel")
	}
	start := (int(image[0x1f1])+1)*512 + int(binary.LittleEndian.Uint32(image[0x248:]))
	end := start + int(binary.LittleEndian.Uint32(image[0x24c:])) - 4 // the last four bytes are a size
	if end <= start || end > len(image) {
		return nil, errors.New("it is cut short")
	}
	// QEMU starts an uncompressed kernel only through a PVH entry point, which a Xen note gives.
	if kernel, err := decompress(ctx, image[start:end]); err == nil && bytes.HasPrefix(kernel, []byte("\x7fELF")) &&
		bytes.Contains(kernel, []byte("\x12\x00\x00\x00Xen\x00")) {
		return kernel, nil
	}
	return image, nil
}

func decompress(ctx context.Context, data []byte) ([]byte, error) {
	for magic, program := range map[string]string{"\xfd7zXZ": "xz", "\x28\xb5\x2f\xfd": "zstd", "\x1f\x8b": "gzip"} {
		if bytes.HasPrefix(data, []byte(magic)) {
			return output(ctx, data, program, "-dc")
		}
	}
	return data, nil
}

// copyModules numbers the modules that the guest needs in the order in which they load. One that
// isn't in the package is taken to be built in; the trial boot shows whether it is.
func copyModules(ctx context.Context, from, to string) error {
	files := map[string]string{}
	if err := filepath.WalkDir(from, func(path string, _ fs.DirEntry, err error) error {
		if name, _, ok := strings.Cut(filepath.Base(path), ".ko"); ok {
			files[strings.ReplaceAll(name, "-", "_")] = path
		}
		return err
	}); err != nil {
		return err
	}
	count := 0
	var add func(names ...string) error
	add = func(names ...string) error {
		for _, name := range names {
			name = strings.ReplaceAll(name, "-", "_")
			file, ok := files[name]
			if !ok {
				continue
			}
			delete(files, name)
			module, err := os.ReadFile(file)
			if err == nil {
				module, err = decompress(ctx, module)
			}
			if err != nil {
				return err
			}
			_, info, _ := bytes.Cut(module, []byte("\x00depends="))
			depends, _, _ := bytes.Cut(info, []byte{0})
			if err := add(strings.Split(string(depends), ",")...); err != nil {
				return err
			}
			count++
			if err := os.WriteFile(filepath.Join(to, fmt.Sprintf("%03d-%s.ko", count, name)), module, 0o644); err != nil {
				return err
			}
		}
		return nil
	}
	return add("virtio_mmio", "virtio_console", "virtio_blk", "9pnet_virtio", "9p", "crc32c_generic", "ext4")
}
